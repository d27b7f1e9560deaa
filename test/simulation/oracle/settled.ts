import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { Run } from '../../../src/core/model/run.ts';
import { rolloutView } from '../../../src/core/view/rollout.ts';
import { parseCheckId } from '../../../src/report/check-id.ts';
import { ROLLOUTS } from '../../../src/store/cursors.ts';
import { tagOf } from '../../support/config-files.ts';
import { type Labelling, parseWorkName, type Stay } from '../fleet.ts';
import { imageOf, keyOf, nameOf, partsOf, type Workload } from '../repo.ts';
import type { Cast } from '../simulate.ts';
import { finding } from './checks.ts';
import { editionOf, placeIn } from './facts.ts';
import type { Life } from './life.ts';
import { pinAt } from './pins.ts';
import { standingDiffers, trailDiffers } from './records.ts';

function unfinished({ authors }: Cast, { name, tags }: Life, cursor: Cursor, run: Run) {
  const { workload, edition, removed } = authors.rollout(name);
  if (run.endedAt === undefined) return `${run.kind} ${run.number} is still ${run.phase}.`;
  if (cursor.queued) return `run ${cursor.queued.number} is still queued.`;
  const hold = cursor.blocked ?? cursor.fleetHold ?? cursor.gates[0];
  if (hold) return `the rollout is still held: ${hold.reason}`;
  if (cursor.paused) return 'the rollout is still paused.';
  const asked = tags.get(cursor.requested?.revision);
  if (asked !== (removed ? undefined : workload.tag)) return `the last run was for ${asked}, not for what Git has.`;
  if (!removed && editionOf(authors, cursor.spec) !== edition) return 'the last edit of the strategy is not in force.';
  return undefined;
}

const worksOf = (tag?: string) => (tag ? partsOf(tag).map((part) => `${part},${tag}`) : []);

function fleetDiffers({ fleet, authors, operators, stage }: Cast, life: Life, cursor: Cursor, run: Run) {
  const edition = editionOf(authors, cursor.spec);
  if (edition.pins?.some(({ until = 0 }) => until > stage.time.now())) return 'a pin has yet to end.';
  for (const { name, stays, labellings } of fleet.clusters.values()) {
    const selected = placeIn(stays.at(-1) as Stay, edition) !== undefined;
    const pin = pinAt(edition, name, labellings.at(-1) as Labelling, stage.time.now());
    const entry = cursor.ledger.get(name);
    const assigned = life.tags.get(entry?.assignment?.revision);
    const stable = life.tags.get(cursor.stable);
    const skipped = operators.given.some(
      ({ rollout, action, argument }) => rollout === life.name && action === 'skip' && argument === name,
    );
    const has = fleet.hub
      .list('ManifestWork', name)
      .map((work) => ({ ...parseWorkName(work.metadata.name), tag: tagOf(work) }))
      .flatMap(({ rollout, part, tag }) => (rollout === life.name ? `${part},${tag}` : []))
      .sort();
    // A step that is never healthy holds back those after it, and the removal of what they replace. So does a halt,
    // if the ledger says that it left the cluster between two steps.
    const stopped = run.phase !== 'completed' || (run.kind === 'rollback' && life.rollback.only !== undefined);
    const cutOff = entry?.assignment?.steps && assigned !== stable && (stopped || skipped || pin);
    const withdrawing = run.kind === 'withdrawal' || cursor.requested?.revision === null;
    // Only a cluster that is where it should be follows its labels.
    const follows = selected && !skipped && !withdrawing && assigned === (pin ? life.tags.get(pin.revision) : stable);
    const matches = ({ ring }: Labelling) => {
      const image = assigned && imageOf(authors.workloads.get(assigned) as Workload, ring);
      const wanted = worksOf(image);
      return image?.includes('bad') || cutOff ? has.includes(wanted[0] ?? '') : has.join() === wanted.sort().join();
    };
    if (!labellings.slice(follows ? -1 : 0).some(matches))
      return `${name} has [${has}], and the ledger says ${assigned}.`;
    if (pin?.revision && selected && !skipped && !withdrawing && entry?.assignment?.revision !== pin.revision)
      return finding('pin-reached', `${name} has ${assigned}, and is pinned to ${life.tags.get(pin.revision)}.`);
    if (pin) continue;
    if (!selected && assigned && !withdrawing) return `${name} has left, and still has ${assigned}.`;
    if (skipped || (!selected && withdrawing && run.phase !== 'completed')) continue;
    if (!stopped && selected && assigned !== stable) {
      const text = `${name} has ${assigned} after a completed ${run.kind}, and stable is ${stable}.`;
      const wasPinned = [...life.editions].some((each) => labellings.some((labels) => pinAt(each, name, labels, 0)));
      return wasPinned ? finding('unpinned-catches-up', text) : text;
    }
    if (run.kind === 'withdrawal' && run.phase === 'completed' && assigned) return `${name} was not withdrawn from.`;
    if (!withdrawing && selected && stable && !assigned) return `${name} never got stable.`;
  }
  return undefined;
}

const isLate = ({ oracle }: Cast, { commit, name }: { commit: string; name: string }) =>
  oracle.overtaken.has(`${commit} ${name}`);

function runCheckDiffers(cast: Cast, life: Life, cursor: Cursor, run: Run) {
  const own = cast.github
    .latestChecks(run.change.commit)
    .filter(({ externalId }) => parseCheckId(externalId)?.rollout === keyOf(life.name))
    .find(({ name }) => name.endsWith(run.kind === 'rollback' ? 'rollback' : cursor.rollout));
  const failures = [...cursor.ledger.values()].some(({ state }) => state === 'failed' || state === 'timedOut');
  const state = run.phase === 'completed' && !failures ? 'success' : 'failure';
  if (!own || (!isLate(cast, own) && (own.state !== state || parseCheckId(own.externalId)?.run !== run.number)))
    return `the check of run ${run.number} is ${own?.state} (${own?.externalId}), not ${state}.`;
  return undefined;
}

/** A wave need have no check until it starts, but each that has passed or failed must show so. */
function waveChecksDiffer(cast: Cast, life: Life, cursor: Cursor, run: Run) {
  // A halted run's checks stay as it ended, whatever has happened to its clusters since.
  const shown =
    run.phase === 'completed' ? rolloutView(cursor).run : cursor.ended.find(({ number }) => number === run.number);
  for (const { id, phase, counts } of run.kind === 'rollback' ? [] : (shown?.waves ?? [])) {
    if (phase !== 'passed' && phase !== 'failed') continue;
    const own = cast.github.checkRuns.findLast(({ commit, externalId }) => {
      const of = parseCheckId(externalId);
      return (
        commit === run.change.commit && of?.rollout === keyOf(life.name) && of.run === run.number && of.wave === id
      );
    });
    // A wave that was carried over never starts.
    if (!own && counts.unchanged > 0 && counts.unchanged + counts.pinned === counts.total) continue;
    const state = phase === 'passed' && counts.failed + counts.timedOut === 0 ? 'success' : 'failure';
    if (!own || (!isLate(cast, own) && own.state !== state))
      return `the check of wave ${id} of run ${run.number} is ${own?.state}, not ${state}.`;
  }
  return undefined;
}

function rolloutDiffers(cast: Cast, life: Life) {
  const { cursor } = life;
  if (!cursor?.run) return cast.authors.rollout(life.name).removed ? undefined : 'there is no run.';
  const rules = [unfinished, fleetDiffers, runCheckDiffers, waveChecksDiffer];
  return rules.reduce<string | undefined>(
    (found, rule) => found ?? rule(cast, life, cursor, cursor.run as Run),
    undefined,
  );
}

function checksDiffer(cast: Cast) {
  const { authors, github } = cast;
  const shown = authors.merges.flatMap(({ commit }) => github.latestChecks(commit));
  const open = shown.find((check) => (!check.completed || check.state === 'action_required') && !isLate(cast, check));
  if (open) return `the check "${open.name}" (${open.externalId}) is still ${open.state}.`;
  const head = authors.merges.at(-1)?.commit;
  const config = shown.find(({ commit, externalId }) => commit === head && externalId === 'config');
  return config?.state === 'success' ? undefined : `the config check of the last merge is ${config?.state}.`;
}

async function stillDue({ oracle, fleet }: Cast) {
  // A cluster that keeps failing is looked at now and then, in case it recovers.
  const isWatched = ({ name, cursor }: Life) =>
    [...(cursor?.ledger ?? [])].some(
      ([cluster, { inRun, assignment }]) =>
        (inRun?.startedAt ?? assignment?.catchingUpSince) !== undefined &&
        [...(fleet.clusters.get(cluster)?.copies.get(name)?.works.values() ?? [])].some(({ tag }) =>
          tag.includes('bad'),
        ),
    );
  const due = (await oracle.table.due()).find(
    ({ pk, sk, holder }) => pk !== ROLLOUTS || holder || !isWatched(oracle.lifeOf(nameOf(sk))),
  );
  return due && `${due.pk}/${due.sk} is still due.`;
}

/** The selected clusters of a rollout that one of its dependencies does not select. */
export function unmeetable({ fleet, authors }: Cast, name: string) {
  const { edition } = authors.rollout(name);
  return [...fleet.clusters.values()].filter(({ stays }) => {
    const stay = stays.at(-1) as Stay;
    return placeIn(stay, edition) && edition.dependsOn.some((other) => !placeIn(stay, authors.rollout(other).edition));
  });
}

async function recordsDiffer(cast: Cast) {
  for (const { name, cursor } of cast.oracle.lives.values()) {
    const found = cursor && (standingDiffers(cast, name, cursor) ?? (await trailDiffers(cast, cursor)));
    if (found) return `${name}: ${found}`;
  }
  return undefined;
}

/** What keeps Git, the cursors, the fleet and the checks from being at rest and agreeing, if anything. */
export async function disagreement(cast: Cast) {
  const { oracle, deployment, authors } = cast;
  const differing = Object.keys(authors.head.rollouts).flatMap((name) => {
    const found = rolloutDiffers(cast, oracle.lifeOf(name));
    return found ? [{ name, found }] : [];
  });
  for (const { name } of differing) {
    const [cluster] = oracle.lifeOf(name).cursor?.run?.phase === 'running' ? unmeetable(cast, name) : [];
    if (cluster)
      return finding(
        'dependency-times-out',
        `${name} still waits for a dependency that does not select ${cluster.name}.`,
      );
  }
  const named = differing.find(({ found }) => found.startsWith('Invariant'));
  if (named) return `${named.found} [${named.name}]`;
  const busy = deployment.busy.find((name) => !name.startsWith('tick'));
  const found =
    differing.map(({ name, found }) => `${name}: ${found}`).join(' ') ||
    (checksDiffer(cast) ?? (await stillDue(cast)) ?? (busy ? `${busy} is still running.` : await recordsDiffer(cast)));
  return found && `Invariant 6: ${found}`;
}

/** A removed rollout has no next release that would clean up its revisions. */
export function orphanChunks({ oracle, authors }: Cast) {
  const items = oracle.table.dump();
  const removed = Object.keys(authors.head.rollouts).filter((name) => authors.rollout(name).removed);
  const spared = removed.map((name) => `chunks#revision#${keyOf(name)}`);
  const isNamed = (id: string) => items.some(({ data }) => data?.includes(`"id":"${id}"`));
  return items
    .filter(({ pk, writer }) => pk.startsWith('chunks#') && !spared.includes(pk) && !isNamed(writer))
    .map(({ pk, sk }) => `${pk}/${sk}`);
}
