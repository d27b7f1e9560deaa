import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { Run } from '../../../src/core/model/run.ts';
import { parseCheckId } from '../../../src/report/check-id.ts';
import { ROLLOUTS } from '../../../src/store/cursors.ts';
import { tagOf } from '../../support/config-files.ts';
import { partsOf } from '../authors.ts';
import { partOf } from '../fleet.ts';
import type { Cast } from '../simulate.ts';

function unfinished({ authors: { head }, oracle }: Cast, cursor: Cursor, run: Run) {
  if (run.endedAt === undefined) return `${run.kind} ${run.number} is still ${run.phase}.`;
  if (cursor.queued) return `run ${cursor.queued.number} is still queued.`;
  const hold = cursor.blocked ?? cursor.fleetHold ?? cursor.gates[0];
  if (hold) return `the rollout is still held: ${hold.reason}`;
  if (cursor.paused) return 'the rollout is still paused.';
  const asked = oracle.tags.get(cursor.requested?.revision);
  if (asked !== (head.removed ? undefined : head.tag)) return `the last run was for ${asked}, not for what Git has.`;
  if (!head.removed && Number(cursor.spec.windows[0]?.reason) !== head.edition.number)
    return 'the last edit of the strategy is not in force.';
  return undefined;
}

const worksOf = (tag?: string) => (tag ? partsOf(tag).map((part) => `${part},${tag}`) : []);

function fleetDiffers({ fleet, oracle, operators }: Cast, cursor: Cursor, run: Run) {
  for (const { name, placements } of fleet.clusters.values()) {
    const entry = cursor.ledger.get(name);
    const assigned = oracle.tags.get(entry?.assignment?.revision);
    const stable = oracle.tags.get(cursor.stable);
    const skipped = operators.given.some(({ action, argument }) => action === 'skip' && argument === name);
    const held = fleet.hub.list('ManifestWork', name).map((work) => [partOf(work), tagOf(work)] as const);
    // A step that is never healthy holds back those after it, and the removal of what they replace. So does a halt,
    // if the ledger says that it left the cluster between two steps.
    const cutOff = entry?.assignment?.steps && assigned !== stable && (run.phase !== 'completed' || skipped);
    const whole = !assigned?.includes('bad') && !cutOff;
    const has = held.map(String).sort();
    const wanted = worksOf(assigned);
    if (whole ? has.join() !== wanted.sort().join() : !has.includes(wanted[0] ?? ''))
      return `${name} has [${has}], and the ledger says ${assigned}.`;
    const withdrawing = run.kind === 'withdrawal' || cursor.requested?.revision === null;
    if (placements.length === 0 && assigned && !withdrawing) return `${name} has left, and still has ${assigned}.`;
    if (skipped || (placements.length === 0 && withdrawing && run.phase !== 'completed')) continue;
    if (run.phase === 'completed' && placements.length > 0 && assigned !== stable)
      return `${name} has ${assigned} after a completed ${run.kind}, and stable is ${stable}.`;
    if (run.kind === 'withdrawal' && run.phase === 'completed' && assigned) return `${name} was not withdrawn from.`;
    if (!withdrawing && placements.length > 0 && stable && !assigned) return `${name} never got stable.`;
  }
  return undefined;
}

function checksDiffer({ authors, github, oracle }: Cast, cursor: Cursor, run: Run) {
  const isLate = ({ commit, name }: { commit: string; name: string }) => oracle.overtaken.has(`${commit} ${name}`);
  const shown = authors.merges.flatMap(({ commit }) => github.latestChecks(commit));
  const open = shown.find((check) => (!check.completed || check.state === 'action_required') && !isLate(check));
  if (open) return `the check "${open.name}" (${open.externalId}) is still ${open.state}.`;
  const onCommit = shown.filter(({ commit }) => commit === run.change.commit);
  const own = onCommit.find(({ name }) => name.endsWith(run.kind === 'rollback' ? 'rollback' : cursor.rollout));
  const failures = [...cursor.ledger.values()].some(({ state }) => state === 'failed' || state === 'timedOut');
  const state = run.phase === 'completed' && !failures ? 'success' : 'failure';
  if (!own || (!isLate(own) && (own.state !== state || parseCheckId(own.externalId)?.run !== run.number)))
    return `the check of run ${run.number} is ${own?.state} (${own?.externalId}), not ${state}.`;
  const head = authors.merges.at(-1)?.commit;
  const config = shown.find(({ commit, externalId }) => commit === head && !parseCheckId(externalId));
  return config?.state === 'success' ? undefined : `the config check of the last merge is ${config?.state}.`;
}

async function stillDue({ oracle }: Cast, cursor: Cursor) {
  // A cluster that keeps failing is looked at now and then, in case it recovers.
  const watched = [...cursor.ledger.values()].some(
    ({ assignment, inRun }) => inRun?.startedAt !== undefined && oracle.tags.get(assignment?.revision)?.includes('bad'),
  );
  const due = (await oracle.table.due()).find(({ pk, holder }) => pk !== ROLLOUTS || holder || !watched);
  return due && `${due.pk}/${due.sk} is still due.`;
}

/** What keeps Git, the cursor, the fleet and the checks from being at rest and agreeing, if anything. */
export async function disagreement(cast: Cast) {
  const { oracle, deployment, authors } = cast;
  const { cursor } = oracle;

  const busy = deployment.busy.find((name) => !name.startsWith('tick'));
  if (!cursor?.run) return authors.head.removed && !busy ? undefined : 'there is no run.';
  return (
    unfinished(cast, cursor, cursor.run) ??
    fleetDiffers(cast, cursor, cursor.run) ??
    checksDiffer(cast, cursor, cursor.run) ??
    (await stillDue(cast, cursor)) ??
    (busy && `${busy} is still running.`)
  );
}

export function orphanChunks({ oracle }: Cast) {
  const items = oracle.table.dump();
  const isNamed = (id: string) => items.some(({ data }) => data?.includes(`"id":"${id}"`));
  return items
    .filter(({ pk, writer }) => pk.startsWith('chunks#') && !isNamed(writer))
    .map(({ pk, sk }) => `${pk}/${sk}`);
}
