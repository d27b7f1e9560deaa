import pLimit from 'p-limit';
import type { Config } from '../../config/load.ts';
import { loadConfig } from '../../config/load.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { isIndexOf, nextIndex } from '../../core/repo-index/next-index.ts';
import { earlierMerges } from './earlier-merges.ts';
import { type FollowPorts, followUp } from './follow-up.ts';
import { rebuiltRollouts } from './rebuilt-rollouts.ts';
import { handleRequests } from './requests.ts';

const MEMO = 'config-memo';
/** A conflict means that another `revise` got there first, so after a few there is nothing left to gain. */
const ATTEMPTS = 5;
const STORE_CONCURRENCY = 16;

async function withdrawnRollouts(
  { store }: Pick<FollowPorts, 'store'>,
  index: RepoIndex | undefined,
): Promise<Set<RolloutKey>> {
  const withdrawn = new Set<RolloutKey>();
  for (const [key, { revision, change }] of Object.entries(index?.rollouts ?? {})) {
    const summary = revision === null ? await store.readSummary(key) : undefined;
    if (summary?.withdrawn && summary.run?.change.commit === change.commit) withdrawn.add(key);
  }
  return withdrawn;
}

/** Makes the index that of the branch head. False if another worker changed it meanwhile. */
export async function takeHead(ports: Omit<FollowPorts, 'dispatcher'>): Promise<boolean> {
  const { store, github, tuning, clock, log } = ports;
  // In this order: a head that is read after the version can only be newer than the index that it replaces.
  const { version, index } = await store.readIndex();
  const head = await github.repo.head();
  if (head === undefined) log.warn('The branch does not exist or has no commit, so nothing changes');
  if (head === undefined || isIndexOf(index, head)) return true;

  const { root, workManifestBytes, featureGates, registered } = tuning;
  const memo = await store.readNote(MEMO);
  const load = (commit: string, merged = false): Promise<Config> =>
    loadConfig(github.repo.source(commit), { root, workManifestBytes, featureGates, registered, memo, merged });
  const [config, change, linear, withdrawn] = await Promise.all([
    load(head),
    github.repo.describe(head),
    index && index.commit !== head ? github.repo.descendsFrom(head, index.commit) : true,
    withdrawnRollouts(ports, index),
  ]);
  const earlier =
    index && linear && index.commit !== head ? await earlierMerges(github.repo, load, change, index.commit) : [];
  const changed = [...config.rollouts].filter(([key, { hash }]) => index?.rollouts[key]?.revision !== hash);
  await pLimit(STORE_CONCURRENCY).map(changed, async ([key, rollout]) =>
    store.putRevision(key, await rollout.revision()),
  );
  const rebuilt = await rebuiltRollouts(index, config, (commit) => (commit === head ? config : load(commit, true)));
  await store.writeNote(MEMO, config.memo);
  const next = nextIndex(index, { ...config, change, earlier, linear, withdrawn, rebuilt });
  if (!(await store.commitIndex(version, next, clock.now()))) return false;
  log.info('Read a commit', { commit: head, changed: changed.length, problems: config.problems.length });
  return true;
}

/** Turns the branch head into what each rollout should run, and acts on waiting webhooks. Safe to run twice at once. */
export async function revise(ports: FollowPorts): Promise<void> {
  const startedAt = ports.clock.now();
  // Commands first: an abort must not wait for a large config to load, or be lost with it.
  await handleRequests(ports, 0);
  let current = false;
  try {
    for (let attempt = 0; attempt < ATTEMPTS && !current; attempt += 1) current = await takeHead(ports);
  } finally {
    await followUp(ports);
  }
  if (!current) return;
  // Plans come last and can be slow, so the branch is read again between them.
  await handleRequests(ports, startedAt, async () => {
    await takeHead(ports);
    await followUp(ports);
  });
}
