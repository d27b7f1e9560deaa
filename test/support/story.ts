import { parseDuration } from '../../src/core/base/duration.ts';
import { type RecoverOptions, recover } from '../../src/pipeline/recover/recover.ts';
import type { Tuning } from '../../src/ports/tuning.ts';
import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import { defaultBehaviour } from '../../src/sandbox/hub/agent-status.ts';
import { asFiles, deployment, placement, rollout, tagOf } from './config-files.ts';
import { World } from './world.ts';

export const FILES = {
  placement: 'rollouts/placement.json',
  rollout: 'rollouts/web/rollout.json',
  manifest: 'rollouts/web/manifests/deployment.json',
};

/** Names that sort in the order of their numbers: `p01`, `p02` and so on. */
export const named = (prefix: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${prefix}${String(index + 1).padStart(2, '0')}`);

export interface Setting {
  /** Cluster names by group, in wave order. */
  groups: Record<string, string[]>;
  strategy: object;
  spec?: object;
  /** False leaves out the tolerations, so that offline clusters drop out of the Placement. */
  tolerant?: boolean;
  name?: string;
  tuning?: Partial<Tuning>;
  /** The story starts from this hub and table, which already have their clusters. */
  saved?: ConstructorParameters<typeof World>[1];
}

type Merge = Awaited<ReturnType<Story['merge']>>;

/** The verbs of a scenario about one rollout. An image tag stands for a revision; one with "bad" in it is degraded. */
export class Story extends World {
  readonly key: string;
  /** Each write that changed what a cluster has, as `cluster=tag`; a deletion is `cluster=none`. */
  writes: string[] = [];
  /** When each of them landed. */
  readonly writtenAt = new Map<string, number>();
  readonly #setting: Setting;
  readonly #behaviours = new Map<string, Behaviour>();
  #latest: { commit: string; pullRequest: number } | undefined;
  #comments = 0;

  constructor(setting: Setting) {
    super(setting.tuning, setting.saved);
    this.#setting = setting;
    this.key = `apps/${setting.name ?? 'web'}`;
    for (const [group, clusters] of Object.entries(setting.groups)) for (const name of clusters) this.join(name, group);
    for (const login of ['developer', 'on-call']) this.github.setPermission(login, 'write');
    this.hub.behaviour = (cluster, work) =>
      this.#behaviours.get(`${cluster}=${tagOf(work)}`) ??
      this.#behaviours.get(cluster) ??
      defaultBehaviour(cluster, work);
    this.hub.onWrite(({ verb, kind, namespace, before, after }) => {
      if (kind !== 'ManifestWork' || (verb !== 'delete' && before?.metadata.generation === after?.metadata.generation))
        return;
      const write = `${namespace}=${verb === 'delete' ? 'none' : tagOf(after)}`;
      this.writes.push(write);
      this.writtenAt.set(write, this.clock.now());
    });
  }

  /** Replaces the table under the running functions, which a real restore would also end. */
  restoreTable(dump: Parameters<Story['table']['load']>[0]) {
    this.crash();
    this.table.load(dump);
    this.writes = [];
  }

  recoverTable(options?: RecoverOptions) {
    return this.clock.run(recover(this.portsFor({ name: 'cli', killed: false }), options));
  }

  join(cluster: string, group: string, labels: Record<string, string> = {}) {
    this.hub.addCluster(cluster, { 'in-stores': 'yes', group, ...labels });
  }

  leave(...clusters: string[]) {
    for (const cluster of clusters) this.hub.setLabels(cluster, {});
  }

  /** Sets how an agent answers: `a` for any revision, or `a=v2` for one. */
  behave(who: string, behaviour: Behaviour) {
    this.#behaviours.set(who, behaviour);
    this.hub.reevaluate(who.split('=')[0]);
  }

  async wait(duration: string) {
    await this.clock.advance(parseDuration(duration) ?? Number.NaN);
    if (this.bugs.length > 0) throw this.bugs[0];
  }

  async merge(files: Record<string, object | string | null>, author = 'developer') {
    const merged = this.github.merge({ files: asFiles(files), author });
    this.#latest = merged;
    return { ...merged, redeliver: await this.pushed(merged.commit) };
  }

  pushed(commit: string) {
    return this.webhook('push', { ref: 'refs/heads/main', after: commit, deleted: false });
  }

  /** The rollout's document, with changes. */
  document(strategy = this.#setting.strategy, spec = this.#setting.spec) {
    return { [FILES.rollout]: rollout(strategy, spec, this.#setting.name) };
  }

  /** Merges an image tag. The first release also adds the rollout and its Placement. */
  release(tag: string, files: Record<string, object | string | null> = {}) {
    const { groups, tolerant } = this.#setting;
    const first = this.#latest
      ? {}
      : { [FILES.placement]: placement(Object.keys(groups), { tolerant }), ...this.document() };
    return this.merge({ ...first, [FILES.manifest]: deployment(tag), ...files });
  }

  comment(text: string, { on = this.#latest, by = 'on-call' }: { on?: Pick<Merge, 'pullRequest'>; by?: string } = {}) {
    const user = { login: by, type: 'User' };
    const created_at = new Date(this.clock.now()).toISOString();
    return this.webhook('issue_comment', {
      action: 'created',
      issue: { number: on?.pullRequest, pull_request: {} },
      comment: { id: ++this.#comments, body: text, user, created_at },
      sender: user,
    });
  }

  /** Presses a button that the check shows, or GitHub's own Re-run. */
  press(
    check: { commit: string; externalId: string; buttons?: { identifier: string }[] },
    button: string,
    by = 'on-call',
  ) {
    const payload = {
      check_run: { head_sha: check.commit, external_id: check.externalId },
      sender: { login: by, type: 'User' },
    };
    if (button === 'Re-run') return this.webhook('check_run', { ...payload, action: 'rerequested' });
    if (!check.buttons?.some(({ identifier }) => identifier === button))
      throw new Error(`The check has no ${button} button.`);
    return this.webhook('check_run', {
      ...payload,
      action: 'requested_action',
      requested_action: { identifier: button },
    });
  }

  /** Rollwave's latest comment. */
  get answer() {
    return this.github.comments.at(-1)?.body ?? '';
  }

  work(cluster: string) {
    return this.hub.list('ManifestWork', cluster)[0];
  }

  /** The tag that each cluster's work holds. */
  fleet() {
    return Object.fromEntries(this.hub.list('ManifestWork').map((work) => [work.metadata.namespace, tagOf(work)]));
  }

  /** The state of each of the rollout's checks on a merge, by the last part of its name; its own is `run`. */
  checks(on: Pick<Merge, 'commit'> | undefined = this.#latest) {
    return Object.fromEntries(this.#checkRuns(on).map(([name, { state }]) => [name, state]));
  }

  check(name: string, on: Pick<Merge, 'commit'> | undefined = this.#latest) {
    const found = this.#checkRuns(on).find(([each]) => each === name)?.[1];
    if (!found) throw new Error(`There is no check "${name}" among: ${Object.keys(this.checks(on)).join(', ')}`);
    return found;
  }

  async run() {
    const { run } = await this.view(this.key);
    if (!run) throw new Error('There is no run.');
    return run;
  }

  /** The state of each cluster in the current run. */
  async states() {
    return Object.fromEntries(
      (await this.run()).waves.flatMap(({ clusters }) => clusters.map(({ name, state }) => [name, state])),
    );
  }

  #checkRuns(on: Pick<Merge, 'commit'> | undefined) {
    return this.github
      .latestChecks(on?.commit ?? '')
      .map((check) => [check.name.split(' / ').at(-1)?.replace(this.key, 'run'), check] as const);
  }
}

/** A fleet that already runs `v1`, with the setting's strategy in force and nothing written since. */
export async function onV1(setting: Setting) {
  const story = new Story(setting);
  await story.release('v1', story.document({ type: 'All' }, {}));
  await story.wait('5s');
  await story.merge(story.document());
  await story.wait('2m');
  story.writes = [];
  return story;
}
