import type { Cluster } from '../fleet.ts';
import { copyOf } from '../fleet.ts';
import type { Given } from '../operators.ts';
import { type Deny, type Edition, GROUPS, partsOf, placementsOf, stemOf, termsFor } from '../repo.ts';
import { finding } from './checks.ts';
import { CLOCK_ERROR_MS, type Commit, commandsFor, editionOf, type Place, placeToday, STALE_VIEW_MS } from './facts.ts';
import type { Life } from './life.ts';
import { outsideLocalWindow } from './local-time.ts';

/** A cluster that has just been assigned a revision, or its withdrawal. */
export interface Start {
  cluster: Cluster;
  revision: string | null;
  /** Its group in the run's waves. A late cluster has none. */
  wave?: Place;
  /** It gets stable, and no run's wave gives it that. */
  outsideRun: boolean;
}

export function isGated(edition: Edition, { placement, name }: Place) {
  const terms = termsFor(edition, placement);
  if (!terms) return false;
  return terms.gated.includes(name) || (terms.type === 'ManualPerGroup' && !(terms.canaryFirst && name === 'canary'));
}

/** Without a cluster, a window that has a selector does not count. Nor does one that names groups without a group. */
export function denies(deny: Deny | undefined, at: number, group?: string, cluster?: Cluster) {
  if (deny?.zone && deny.zone !== cluster?.zone) return false;
  if (!deny || at <= deny.from + CLOCK_ERROR_MS || at >= deny.to - CLOCK_ERROR_MS) return false;
  return !deny.groups || (group !== undefined && deny.groups.includes(group));
}

/** An approval counts for a group unless it was plainly for another group, or for another kind of gate. */
function mayBeFor({ gates }: Life, { action, button, argument }: Given, group: string) {
  if (action !== 'approve') return false;
  const shown = [...gates.values()].filter(
    ({ id, run }) => id === (button?.gate ?? argument) && run === (button?.run ?? run),
  );
  if (shown.length > 0 && shown.every(({ kind }) => kind !== 'group')) return false;
  const words = [button?.check, argument, ...shown.map(({ reason }) => reason)].join(' ');
  const named = GROUPS.filter((stem) => words.includes(stem));
  return named.length === 0 || named.includes(stemOf(group)) || (group === '' && /group \d/.test(words));
}

function approvalsOf({ life, commands }: Commit, revision: string | null, group: string) {
  return commands.filter(
    (command) =>
      life.approvable.get(command.button?.run ?? command.commit)?.has(revision) && mayBeFor(life, command, group),
  );
}

/** For a group whose name is gone: the last edition in force that had it, and what the group is called now. */
function renameOf({ life, edition }: Commit, group: string) {
  const knows = ({ groups }: Edition) => groups.some(({ name }) => name === group);
  const old = knows(edition) ? undefined : [...life.editions].findLast(knows);
  const name = edition.groups.find((each) => stemOf(each.name) === stemOf(group))?.name;
  return old && name ? { old, name } : undefined;
}

export const passOf = (revision: string | null, { placement, name }: Place) => `${revision} ${placement}/${name}`;

function pastGate(commit: Commit, { cluster, revision, wave }: Start, today: Place | undefined) {
  const { edition, life } = commit;
  const isClosed = (place: Place) =>
    !life.letThrough.has(passOf(revision, place)) && approvalsOf(commit, revision, place.name).length === 0;
  if (revision === null) return undefined;
  for (const place of [wave ?? [], today ?? []].flat()) {
    const stayed = stemOf(cluster.stays.at(-1)?.groups[place.placement] ?? '') === stemOf(place.name);
    const rename = stayed && renameOf(commit, place.name);
    if (rename && isGated(rename.old, place) && isGated(edition, { ...place, name: rename.name }) && isClosed(place))
      return finding('gate-survives-rename', `${cluster.name} got past the gate of ${place.name}, now ${rename.name}.`);
  }
  if (today && isGated(edition, today) && isClosed(today)) {
    const text = `${cluster.name} got ${life.tags.get(revision)}, which nobody approved for ${today.placement}/${today.name}.`;
    if (life.passedOver.has(passOf(revision, today))) return finding('passed-over-gate', text);
    if (wave) return finding('gate-follows-cluster', text);
    const known = revision === commit.cursor.stable ? life.stableUnder : commit.editions[0];
    return finding(known && !placementsOf(known).includes(today.placement) ? 'new-placement-gate' : 'late-gate', text);
  }
  return undefined;
}

function pastWindow(commit: Commit, { cluster, wave }: Start, today: Place | undefined) {
  const { edition, at, git } = commit;
  const groups = [wave, today].map((place) => place?.name);
  if (groups.some((group) => denies(git.freezeSince(at - STALE_VIEW_MS), at, group)))
    return finding('start-waits-out-freeze', `${cluster.name} was started during a freeze.`);
  if (
    [git.freezeSince(at - STALE_VIEW_MS), edition.deny].some(
      (deny) => deny?.zone && denies(deny, at, undefined, cluster),
    )
  )
    return finding('window-selector', `${cluster.name} was started in a Deny window that selects it.`);
  for (const group of groups.filter((each) => each !== undefined)) {
    const rename = renameOf(commit, group);
    if (rename && denies(rename.old.deny, at, group) && denies(edition.deny, at, rename.name))
      return finding(
        'window-survives-rename',
        `${cluster.name} was started in the window of ${group}, now ${rename.name}.`,
      );
  }
  return groups.some((group) => denies(edition.deny, at, group))
    ? finding('window-follows-cluster', `${cluster.name} was started in a Deny window. It is in ${today?.name} now.`)
    : undefined;
}

/** What binds the giver is taken to be only what its cursor and Git agree on, before the move and after it. */
function pastGiver(commit: Commit, { cluster, revision }: Start, expedited: boolean) {
  const { git, life, lives, run, at, authors } = commit;
  for (const { giver, receiver, was, state } of git.handovers) {
    if (receiver !== life.name || state.rollouts.get(receiver)?.commit !== run.change.commit) continue;
    const { cursor, pausedAt } = lives.get(giver) ?? {};
    const has = cursor?.ledger.get(cluster.name)?.assignment?.revision && copyOf(cluster, giver).works.size > 0;
    if (!cursor || !has || life.firstRun.get(run.change.commit) !== run.number) continue;
    if (pausedAt !== undefined && pausedAt < Math.max(state.at, at - STALE_VIEW_MS))
      return finding('inherited-pause', `${cluster.name} was started while ${giver} is paused.`);
    const inForce = editionOf(authors, cursor.spec);
    const asked = git.states
      .slice(git.states.indexOf(state))
      .flatMap(({ rollouts }) => rollouts.get(giver)?.edition ?? []);
    const editions = [was.edition, inForce, ...asked];
    const place = placeToday(cluster, cursor, inForce, at);
    if (!expedited && editions.every(({ deny }) => denies(deny, at, place?.name, cluster)))
      return finding('inherited-window', `${cluster.name} was started in a Deny window of ${giver}.`);
    if (!place || !editions.every((edition) => isGated(edition, place))) continue;
    const { approvers } = authors.rollout(giver);
    // The receiver may have the cluster in a group of another name, and ask under that.
    const names = [place.name, commit.cursor.ledger.get(cluster.name)?.place.name ?? ''];
    // The giver's approvers decide here, whether or not the receiver lists them.
    const commands = [...commit.commands, ...commit.unlisted().filter(({ rollout }) => rollout === life.name)];
    const approvals = names.flatMap((name) => approvalsOf({ ...commit, commands }, revision, name));
    if (!approvals.some(({ login }) => approvers.length === 0 || approvers.includes(login)))
      return finding('inherited-gate', `${cluster.name} got past the gate of ${place.name} in ${giver}.`);
  }
  return undefined;
}

/** A run waits for what Git asked of the dependency when the run was asked for, or for something later. */
function beforeDependency(commit: Commit, { cluster, revision, wave }: Start) {
  const { edition, git, authors, run, stage } = commit;
  for (const other of revision === null ? [] : edition.dependsOn) {
    stage.note('start behind a dependency', cluster.name, commit.life.name);
    // A dependency that hands objects over to this rollout cannot go first.
    const gives = git.handsOver(other, commit.life.name);
    const since = wave && !gives ? authors.orderOf(run.change.commit) : 0;
    const states = git.states.filter(({ merge }) => authors.orderOf(merge.commit) >= since);
    const tags = states.flatMap(({ rollouts }) => rollouts.get(other)?.workload?.tag ?? []);
    const { healthyParts } = copyOf(cluster, other);
    if (!tags.some((tag) => partsOf(tag).every((part) => healthyParts.has(`${part} ${tag}`))))
      return finding('dependency-first', `${cluster.name} was started before ${other} was healthy on it.`);
  }
  return undefined;
}

/** Invariant 8, beyond the gate and window of the cluster's own wave. */
export function pastHold(commit: Commit, start: Start) {
  const { cursor, edition, at, run, stage, life } = commit;
  const { cluster, wave, outsideRun } = start;
  const today = placeToday(cluster, cursor, edition, at);
  if (wave && today && wave.name !== today.name) stage.note('regrouped in mid-run', cluster.name, life.name);
  const expedited = !outsideRun && commandsFor(commit, 'expedite').length > 0;
  const gate = pastGate(commit, start, today);
  if (wave) life.letThrough.add(passOf(start.revision, wave));
  return (
    gate ??
    (expedited ? undefined : (pastWindow(commit, start, today) ?? outsideLocalWindow(commit, cluster))) ??
    (outsideRun || run.kind !== 'rollout' ? undefined : pastGiver(commit, start, expedited)) ??
    beforeDependency(commit, start)
  );
}
