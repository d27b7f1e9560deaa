import type { HubRequest } from '../../src/hub/kube/transport.ts';
import { asFiles, canaryFirst, perGroup } from '../support/config-files.ts';
import { type Setting, Story } from '../support/story.ts';

type Files = Record<string, object | string | null>;
type Pull = { number: number; head: string };

export const CAREFUL = { ...canaryFirst, minSuccessTime: '1m', progressDeadline: '10m' };
export const GROUPS = { canary: ['lab'], east: ['east-1', 'east-2'], west: ['west-1'] };

/** A story with pull requests that are open. */
export class Review extends Story {
  readonly hubRequests: HubRequest[] = [];

  constructor(setting: Setting) {
    super(setting);
    const { transport } = this.hub;
    const send = transport.request.bind(transport);
    transport.request = (request) => {
      this.hubRequests.push(request);
      return send(request);
    };
  }

  announce(action: string, { number }: Pick<Pull, 'number'>, more: object = {}) {
    return this.webhook('pull_request', { action, number, pull_request: { base: { ref: 'main' } }, ...more });
  }

  async propose(files: Files, author = 'developer') {
    const pull = this.github.openPullRequest({ files: asFiles(files), author });
    await this.announce('opened', pull);
    await this.wait('10s');
    return pull;
  }

  async amend({ number }: Pull, files: Files) {
    const pull = this.github.pushTo(number, asFiles(files));
    await this.announce('synchronize', pull);
    return pull;
  }

  async land({ number }: Pull) {
    const merged = this.github.mergePullRequest(number);
    await this.pushed(merged.commit);
    return merged;
  }

  planOf({ head }: Pick<Pull, 'head'>) {
    return this.check('plan', { commit: head });
  }

  commentsOn({ number }: Pull) {
    return this.github.comments.filter(({ pullRequest }) => pullRequest === number).map(({ body }) => body);
  }

  /** The codes of the warnings that a change would get. */
  async warnings(files: Files) {
    const { summary } = this.planOf(await this.propose(files));
    return [...summary.matchAll(/^- \*\*(\w+)\*\*/gm)].map(([, code]) => code);
  }
}

/** Four clusters in three groups, which run `v1` and whatever `files` add. */
export async function reviewing(setting: Partial<Setting> = {}, files: Files = {}) {
  const story = new Review({ groups: GROUPS, strategy: perGroup(CAREFUL), ...setting });
  await story.release('v1', { ...story.document({ type: 'All' }, {}), ...files });
  await story.wait('5s');
  await story.merge(story.document());
  await story.wait('20s');
  story.writes = [];
  return story;
}
