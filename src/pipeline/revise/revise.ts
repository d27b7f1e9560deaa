import pLimit from 'p-limit';
import type { Config } from '../../config/load.ts';
import { loadConfig, withoutContent } from '../../config/load.ts';
import { RenderError } from '../../config/sources/render.ts';
import { contentHash } from '../../core/base/json.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { Change } from '../../core/model/revision.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { withCandidates } from '../../core/promotion/candidates.ts';
import { withUnlinked } from '../../core/repo-index/late-links.ts';
import { awaitsRendering, type EarlierMerge, isIndexOf, nextIndex } from '../../core/repo-index/next-index.ts';
import { CONFIG_MEMO_NOTE } from '../../ports/store.ts';
import { renderOptions } from '../render-options.ts';
import { stableReceivers } from '../stable-receivers.ts';
import { followUp, type RevisePorts } from './follow-up.ts';
import { linkPullRequests } from './late-links.ts';
import { memoBefore } from './memo-before.ts';
import { type Optional, optionalLookups } from './optional-lookups.ts';
import { rebuiltRollouts } from './rebuilt-rollouts.ts';
import { handleRequests } from './requests.ts';

/** A conflict means that another `revise` got there first, so a few attempts are enough. */
const ATTEMPTS = 5;
const STORE_CONCURRENCY = 16;
/** A merge queue lands a few pull requests at once. Changes further back are credited to a later commit. */
const MAX_EARLIER_COMMITS = 20;

/** A commit that GitHub will not describe is read all the same, and asked about again later. */
async function changeAt(
  { github, clock }: Pick<RevisePorts, 'github' | 'clock'>,
  optional: Optional,
  commit: string,
): Promise<Change> {
  const described = await optional("a commit's author and pull request", github.repo.describe(commit));
  return described ?? { commit, title: `Commit ${commit.slice(0, 7)}`, undescribed: true, at: clock.now() };
}

/**
 * Loads the config as each other pull request between `known` and `head` left it, newest first. Changed paths would not
 * do: only the content shows who changed a workload or weakened a gate. Where GitHub does not serve a merge's files, its
 * author is added to the `coauthors` of the next merge. That may be the head's own change, which is therefore returned too.
 */
async function mergesSince(
  ports: Pick<RevisePorts, 'github' | 'clock'>,
  optional: Optional,
  load: (commit: string) => Promise<Config>,
  head: Change,
  known: string,
): Promise<{ change: Change; earlier: EarlierMerge[] }> {
  const parentOf = (commit: string): Promise<string | undefined> =>
    optional("a commit's parent", ports.github.repo.parentOf(commit));
  const merges: EarlierMerge[] = [];
  const latest = { ...head };
  const seen = new Set([undefined, head.pullRequest]);
  let commit = await parentOf(head.commit);
  for (let walked = 0; commit !== undefined && commit !== known && walked < MAX_EARLIER_COMMITS; walked += 1) {
    const change = await changeAt(ports, optional, commit);
    const counts = change.undescribed || !seen.has(change.pullRequest);
    const config = counts && (await optional("an earlier merge's files", load(commit)));
    if (config) merges.push({ ...withoutContent(config), change });
    else if (counts && change.author) {
      const next = merges.at(-1)?.change ?? latest;
      next.coauthors = [...(next.coauthors ?? []), change.author];
    }
    seen.add(change.pullRequest);
    commit = await parentOf(commit);
  }
  return { change: latest, earlier: merges };
}

async function withdrawnRollouts(
  { store }: Pick<RevisePorts, 'store'>,
  index: RepoIndex | undefined,
): Promise<Set<RolloutKey>> {
  const withdrawn = new Set<RolloutKey>();
  for (const [key, { revision, change, spec }] of Object.entries(index?.rollouts ?? {})) {
    const summary = revision === null ? await store.readSummary(key) : undefined;
    // The pause of a removed upgrade group still binds the group that took its clusters.
    if (spec.upgrade && summary?.paused) continue;
    if (summary?.withdrawn && summary.run?.change.commit === change.commit) withdrawn.add(key);
  }
  return withdrawn;
}

/** Stores the revisions that the index does not have yet. A rollout that can no longer be rendered becomes a problem. */
async function storeRevisions(
  { store }: Pick<RevisePorts, 'store'>,
  index: RepoIndex | undefined,
  config: Config,
): Promise<number> {
  const changed = [...config.rollouts].filter(([key, { hash }]) => index?.rollouts[key]?.revision !== hash);
  await pLimit(STORE_CONCURRENCY).map(changed, async ([key, { hash, renderer, revision, inputs, spec }]) => {
    try {
      await store.putRevision(key, (renderer && (await store.getRevision(key, hash))) || (await revision()));
    } catch (error) {
      if (!(error instanceof RenderError)) throw error;
      config.rollouts.delete(key);
      config.problems.push(...error.problems.map((problem) => ({ ...problem, rollout: key })));
      config.mentioned = undefined;
      if (inputs && error.problems.some(({ temporary }) => temporary))
        config.postponed = new Map(config.postponed).set(key, { inputs, spec });
    }
  });
  return changed.length;
}

/**
 * Brings the index up to the branch head. It returns false if another worker changed the index meanwhile. With `retry`,
 * a commit is read again if something outside Git kept one of its rollouts from being rendered.
 */
export async function indexHead(ports: Omit<RevisePorts, 'dispatcher'>, retry = false): Promise<boolean> {
  const { store, github, tuning, clock, log } = ports;
  // The version is read first, so that the head cannot be older than the index that it replaces.
  const { version, index } = await store.readIndex();
  const head = await github.repo.head();
  if (head === undefined) log.warn('The branch does not exist or has no commit, so nothing changes');
  if (head === undefined) return true;
  const again = isIndexOf(index, head, tuning.namespace);
  if (again && !(retry && awaitsRendering(index))) return true;

  const stored = await store.readNote(CONFIG_MEMO_NOTE);
  const optional = optionalLookups(ports, index?.commit);
  const replayed = memoBefore(github.repo, head, index?.commit, { ...tuning, memo: stored });
  const memo = (await optional("earlier commits' files", replayed)) ?? stored;
  const rendering = renderOptions(ports);
  const load = (commit: string, merged = false): Promise<Config> =>
    loadConfig(github.repo.source(commit), { ...tuning, ...rendering, memo, merged });
  const [config, described, descends, withdrawn] = await Promise.all([
    load(head),
    changeAt(ports, optional, head),
    index && index.commit !== head
      ? optional("the head's ancestry", github.repo.descendsFrom(head, index.commit))
      : true,
    withdrawnRollouts(ports, index),
  ]);
  // Unknown ancestry gets the careful side of each case: it deletes no rollout, and earlier authors still count.
  const linear = descends === true;
  const { change, earlier } =
    index && descends !== false && index.commit !== head
      ? await mergesSince(ports, optional, load, described, index.commit)
      : { change: described, earlier: [] };
  const changed = await storeRevisions(ports, index, config);
  const rebuilt = await rebuiltRollouts(index, config, async (commit) =>
    commit === head ? config : optional("a revision's old files", load(commit, true)),
  );
  if (!again || contentHash(config.memo) !== contentHash(stored)) await store.writeNote(CONFIG_MEMO_NOTE, config.memo);
  const receivers = await stableReceivers(index, async (key) => (await store.readRollout(key))?.cursor);
  const facts = { change, earlier, linear, withdrawn, rebuilt, stableReceivers: receivers };
  const indexed = { ...withCandidates(index, nextIndex(index, { ...config, ...facts })), namespace: tuning.namespace };
  const next = withUnlinked(indexed, index?.unlinked, [...earlier.map((merge) => merge.change), change], clock.now());
  if (again && contentHash(next.result) === contentHash(index?.result)) return true;
  if (!(await store.commitIndex(version, next, clock.now()))) return false;
  log.info('Read a commit', { commit: head, changed, problems: config.problems.length });
  return true;
}

/** Indexes the branch head and acts on waiting webhooks. Two may safely run at once. */
export async function revise(ports: RevisePorts): Promise<void> {
  const startedAt = ports.clock.now();
  // Commands come first, so that an abort neither waits for a large config nor fails with it.
  await handleRequests(ports, 0);
  let current = false;
  try {
    for (let attempt = 0; attempt < ATTEMPTS && !current; attempt += 1) current = await indexHead(ports, true);
  } finally {
    await followUp(ports);
  }
  if (!current) return;
  await linkPullRequests(ports);
  // Plans come last and can be slow, so the branch is read again between them.
  await handleRequests(ports, startedAt, async () => {
    await indexHead(ports);
    await followUp(ports);
  });
}
