import type { Cursor } from '../../src/core/model/cursor.ts';
import type { Run } from '../../src/core/model/run.ts';
import type { Life } from './oracle/life.ts';
import { disagreement, unmeetable } from './oracle/settled.ts';
import { APPROVER, GROUPS, nameOf, STAGING } from './repo.ts';
import type { Cast } from './simulate.ts';

/** The longest wait in the product is the quarter of an hour for which an unused revision is spared. */
const SETTLE_LIMIT_MS = 40 * 60_000;
const REQUESTS_KEPT = 1_000;
const LOOK_EVERY_MS = 10_000;
/** A merge or a retry is given this many looks to take effect. */
const LOOKS_BETWEEN_REPAIRS = 3;

/** Does what Rollwave asks of people, and nothing that would hide a fault of its own. */
function attend({ oracle: { lives, overtaken }, operators, fleet, retail }: Cast) {
  operators.approveAll(APPROVER, overtaken);
  retail.mendZones();
  // Without their first members a mandatory group or a placement may be empty, which rightly blocks every run.
  for (const [at, cluster] of [...fleet.clusters.values()].slice(0, GROUPS.length).entries())
    if (cluster.group !== GROUPS[at] || cluster.placements.length === 0) fleet.place(cluster);
  for (const { name, cursor } of lives.values()) {
    const run = cursor?.run;
    if (!run) continue;
    // A frozen worker's post can hide a gate's button for good. The run's check still names the command.
    for (const { id, change } of cursor.gates)
      if ([...overtaken].some((check) => check.startsWith(change.commit) && !check.endsWith('config')))
        operators.comment(name, change.commit, 'approve', id);
    if (cursor.paused) operators.comment(name, run.change.commit, 'resume');
    const holds = [...run.holds, ...run.groups.flatMap((group) => group.holds)];
    if (holds.some(({ reason }) => reason.includes('Unpin one'))) retail.unpin(name);
    const deadEnd = /abort and retry|has no group|yet to be healthy on any/;
    if (run.phase === 'running' && holds.some(({ reason }) => deadEnd.test(reason)))
      operators.comment(name, run.change.commit, 'abort');
    const reasons = [...cursor.ledger.values()].map(({ hold }) => hold?.reason).join();
    const [, key] = /Abort (\S+) to restore it/.exec(reasons) ?? [];
    const dependency = key && lives.get(nameOf(key))?.cursor?.run;
    if (dependency) operators.comment(nameOf(key), dependency.change.commit, 'abort');
  }
}

/**
 * A lone rollout may stay halted, and has to be at rest so. Where others may be waiting for it, it is brought to what
 * Git asks for: by a fix if the release was bad, and otherwise by a retry.
 */
function restart(cast: Cast, { name, tags }: Life, cursor: Cursor, run: Run) {
  const { stage, authors, operators, sharing } = cast;
  const { workload, removed } = authors.rollout(name);
  const { requested, queued, stable, ledger } = cursor;
  if (run.forPins && run.phase === 'halted' && !queued) return operators.comment(name, run.change.commit, 'retry');
  const awaited = stage.world === 'shared' || name === STAGING;
  if (run.endedAt === undefined || !requested || (!awaited && !queued)) return;
  if (!removed && unmeetable(cast, name).length > 0) return sharing.dropDependencies(name);
  if (tags.get(requested.revision) !== (removed ? undefined : workload.tag)) return;
  const reached = !queued && run.phase === 'completed' && run.revision === requested.revision;
  // A skip lasts until the next revision.
  const spared = [...ledger.values()].some(({ skippedBy, assignment }) => skippedBy && assignment?.revision !== stable);
  if (!removed && awaited && (reached ? spared : workload.tag.includes('bad'))) authors.release('good', name);
  else if (!reached)
    for (const commit of new Set([requested.change.commit, run.change.commit]))
      operators.comment(name, commit, 'retry');
}

/** Only a commit that moves or shares objects can be refused for good, so no other refusal is taken back. */
export function mendOwnership({ authors, oracle: { git }, sharing }: Cast) {
  const { latest } = git;
  if (!authors.entangled || authors.head.broken || latest?.merge !== authors.merges.at(-1)) return;
  if (latest?.refused) sharing.takeBack(latest.rollouts);
  else sharing.mendClash();
}

function repair(cast: Cast) {
  mendOwnership(cast);
  for (const life of cast.oracle.lives.values()) {
    if (life.cursor?.notices?.some(({ kind }) => kind === 'pins')) cast.retail.unpin(life.name);
    if (life.cursor?.run) restart(cast, life, life.cursor, life.cursor.run);
  }
}

/** A rollback of one wave may be left as it is, and half the time someone has the other waves restored too. */
async function restoreOtherWaves({ oracle, operators, stage }: Cast) {
  for (const { name, cursor } of oracle.lives.values()) {
    if (!cursor?.run?.onlyWave || !stage.dice.chance(0.5)) continue;
    operators.comment(name, cursor.run.change.commit, 'abort');
    await stage.run(LOOK_EVERY_MS);
  }
}

/** The time after the faults, in which everything has to come to rest. */
export async function calm(cast: Cast) {
  const { stage } = cast;
  let limit = stage.time.now() + SETTLE_LIMIT_MS;
  const stormsHourEnds = cast.github.quota?.requestsLeft()?.resetAt;
  await restoreOtherWaves(cast);
  for (let looks = 0; !stage.violation; looks++) {
    await stage.run(LOOK_EVERY_MS);
    attend(cast);
    if (looks % LOOKS_BETWEEN_REPAIRS === 0) repair(cast);
    const found = await disagreement(cast);
    if (!found) return;
    // A storm that has used GitHub's requests up to the reserve is not over until that hour of GitHub's is.
    const requests = cast.github.quota?.requestsLeft();
    if (requests && requests.resetAt === stormsHourEnds && requests.remaining <= REQUESTS_KEPT)
      limit = Math.max(limit, requests.resetAt + SETTLE_LIMIT_MS);
    if (stage.time.now() > limit) return stage.fail(found);
  }
}
