import type { RolloutKey } from '../model/spec.ts';
import { clusterPath, rolloutPath, withQuery } from './paths.ts';
import type { Concern } from './types.ts';

/** The most urgent comes first. A wait that is `byItself` ends without anyone doing anything. */
export const URGENCIES = ['failure', 'needsPerson', 'byItself'] as const;
export type Urgency = (typeof URGENCIES)[number];

export interface Link {
  text: string;
  /** This is a page on GitHub, or a path of the status page. */
  href: string;
}

export interface Subject extends Concern {
  /** This is the rollout that has the concern. `rollout` is another one that it is about. */
  own: RolloutKey;
}

interface Remedy {
  advice: string;
  commands: string[];
  /** This is the part of the status page that says more. */
  page: Link;
}

type Rule = [urgency: Urgency, label: string, remedy: (subject: Subject) => Remedy];

const runFlag = ({ run }: Subject): string => (run === undefined ? '' : ` --run ${run}`);

function clustersThatAre(state: string, { own }: Subject): Link {
  const text = `The clusters that are ${state === 'nonCompliant' ? 'NonCompliant' : state}`;
  return { text, href: withQuery('/clusters', { rollout: own, state }) };
}

const listing = (state: string, { own }: Subject): string => `rollwave clusters --rollout ${own} --state ${state}`;

/** The advice is followed by these commands, or else by one that lists the rollout's clusters. */
const held = (advice: string, { own }: Subject, ...commands: string[]): Remedy => ({
  advice,
  commands: commands.length > 0 ? commands : [`rollwave clusters --rollout ${own}`],
  page: { text: 'What each cluster has now', href: withQuery('/clusters', { rollout: own }) },
});

function seeCluster(advice: string, subject: Subject, ...commands: string[]): Remedy {
  const { cluster } = subject;
  if (!cluster) return { advice, commands: [listing('failing', subject)], page: clustersThatAre('failing', subject) };
  return {
    advice,
    commands: [`rollwave clusters ${cluster}`, ...commands],
    page: { text: cluster, href: clusterPath(cluster) },
  };
}

function seeRollout(advice: string, { own, rollout = own }: Subject): Remedy {
  return { advice, commands: [`rollwave status ${rollout}`], page: { text: rollout, href: rolloutPath(rollout) } };
}

function inConfig(advice: string, command: string): Remedy {
  return { advice, commands: [command], page: { text: 'All rollouts and config problems', href: '/' } };
}

const REMEDY_WORDS = {
  undo: 'To take that back, run undo in a checkout and merge the result.',
  retry: 'Once the cause is mended, retry rolls out what Git asks for.',
  abort: 'To put stable back on every cluster now, abort.',
  skip: 'To go on without the cluster, skip it.',
};

function afterStop(subject: Subject): Remedy {
  const { own, inGit = [], remedies = [] } = subject;
  const commands = remedies.map((action) => `rollwave ${action} ${own}${action === 'abort' ? runFlag(subject) : ''}`);
  const advice = [inGit, ...remedies.map((action) => REMEDY_WORDS[action])].flat().join(' ');
  return held(advice, subject, ...(commands.length > 0 ? commands : [`rollwave status ${own} --watch`]));
}

function atGate(subject: Subject): Remedy {
  const { own, gate } = subject;
  if (!gate) return held('Approve the commit that waits.', subject, `rollwave approve ${own}`);
  const who = gate.approvers.join(', ') || 'anyone with write access';
  const all = gate.kind === 'upgrade' ? ['rollwave approve --all-upgrades'] : [];
  return held(`Approvers: ${who}.`, subject, `rollwave approve ${own} ${gate.id}${runFlag(subject)}`, ...all);
}

function atWindow(subject: Subject): Remedy {
  const { own, place, until, run } = subject;
  const where = place ? `It is defined at ${place.file}:${place.line}.` : '';
  const end = until === undefined ? 'It does not open until that is changed in Git.' : 'It opens by itself.';
  const page = clustersThatAre(run === undefined ? 'behind' : 'waiting', subject);
  if (run === undefined) return { ...held(`${where} ${end}`.trim(), subject), page };
  const expedite = `rollwave expedite ${own} "Why it cannot wait"${runFlag(subject)}`;
  return {
    advice: `${where} ${end} In an emergency, an approver can expedite this run.`.trim(),
    commands: [expedite],
    page,
  };
}

const retry = ({ own }: Subject): string => `rollwave retry ${own}`;
const mendOrSkip = (s: Subject): Remedy =>
  s.remedies?.includes('skip')
    ? seeCluster(`Mend the cluster. ${REMEDY_WORDS.skip}`, s, `rollwave skip ${s.own} ${s.cluster}`)
    : seeCluster('Mend the cluster, or merge a fix.', s);
const checkHub = (s: Subject): Remedy =>
  held('It carries on once the hub answers. Check the link.', s, 'rollwave doctor');
const waitForOther = (s: Subject): Remedy => seeRollout('It carries on once the other rollout has got that far.', s);

const RULES: Readonly<Record<Concern['cause'], Rule>> = {
  halted: ['failure', 'halted', afterStop],
  rollingBack: ['failure', 'rolling back', afterStop],
  rolledBack: ['failure', 'rolled back', afterStop],
  notRestored: ['failure', 'rollback failed', (s) => seeCluster('Stable is not healthy there. Mend the cluster.', s)],
  tolerated: ['failure', 'rolling out with failures', mendOrSkip],
  leftBehind: [
    'failure',
    'completed with failures',
    (s) => seeCluster('Mend the cluster. If it does not pass by itself then, retry.', s, retry(s)),
  ],
  failing: ['failure', 'failing', (s) => seeCluster('No run is changing it, so look at the cluster itself.', s)],
  leftovers: [
    'failure',
    'left objects behind',
    (s) => seeCluster('Remove them as the cluster says, and retry.', s, retry(s)),
  ],
  nonCompliant: [
    'needsPerson',
    'NonCompliant',
    (s) => seeCluster('See what each cluster violates.', s, listing('nonCompliant', s)),
  ],
  refused: [
    'failure',
    'merge refused',
    () => inConfig('It keeps its last good version. Merge a fix.', 'rollwave validate'),
  ],
  unrendered: ['byItself', 'not rendered yet', () => inConfig('Rollwave tries again every minute.', 'rollwave doctor')],
  drift: [
    'needsPerson',
    'changed on the hub',
    (s) => seeCluster('The next release replaces the change. To keep it, merge it too.', s),
  ],
  driftInPause: [
    'needsPerson',
    'changed on the hub',
    (s) => seeCluster('Resuming takes the change back. To keep it, merge it first.', s, `rollwave resume ${s.own}`),
  ],
  skipped: [
    'needsPerson',
    'skipped',
    (s) => held('It takes part again in the next release.', s, `rollwave history ${s.own}`),
  ],
  notReached: ['needsPerson', 'not reached', (s) => seeRollout('See what stopped the run, and how to go on.', s)],
  stuckPromotion: ['needsPerson', 'promotion is stuck', (s) => seeRollout('Mend the other rollout first.', s)],
  approval: ['needsPerson', 'needs approval', atGate],
  pause: [
    'needsPerson',
    'paused',
    (s) => held('No cluster starts until someone resumes.', s, `rollwave resume ${s.rollout ?? s.own}`),
  ],
  window: ['byItself', 'waiting for a window', atWindow],
  timeZone: ['needsPerson', 'no time zone', (s) => held("Set the label or claim on the cluster's ManagedCluster.", s)],
  pin: [
    'needsPerson',
    'held by a pin',
    (s) => held('End the pin in Git.', s, listing('pinned', { ...s, own: s.rollout ?? s.own })),
  ],
  wrongPin: ['needsPerson', 'a pin is wrong', (s) => held('Correct the pin in Git.', s, `rollwave history ${s.own}`)],
  promotion: ['byItself', 'waiting for promotion', (s) => seeRollout('It starts once the commit is stable there.', s)],
  featureGate: ['needsPerson', 'switched off', (s) => held("Change the deployment's settings.", s, 'rollwave doctor')],
  placement: [
    'needsPerson',
    'waiting for its Placement',
    (s) =>
      held(
        'If this lasts, look at the Placement on the hub.',
        s,
        `kubectl -n ${s.own.split('/')[0]} describe placements`,
      ),
  ],
  hub: ['failure', 'cannot use the hub', checkHub],
  stalledWrites: ['failure', 'cannot write to the hub', checkHub],
  regression: ['needsPerson', 'held by a failing cluster', mendOrSkip],
  concurrencyUsedUp: ['needsPerson', 'held by failed clusters', mendOrSkip],
  lateFailures: ['needsPerson', 'catching up has stopped', mendOrSkip],
  offline: [
    'needsPerson',
    'waiting for offline clusters',
    (s) => ({
      advice: 'It carries on when they return.',
      commands: [listing('offline', s)],
      page: clustersThatAre('offline', s),
    }),
  ],
  dependency: ['byItself', 'waiting for a dependency', waitForOther],
  brokenDependency: ['needsPerson', 'a dependency is failing', (s) => seeRollout('Mend the other rollout first.', s)],
  handover: ['byItself', 'handing objects over', waitForOther],
  coOwner: ['byItself', 'waiting for another rollout', waitForOther],
  conflict: ['failure', 'in conflict', (s) => seeRollout('Change one of the two rollouts in Git.', s)],
  unreadNeighbour: [
    'byItself',
    'waiting for another rollout',
    (s) => seeRollout('If this lasts, look at that rollout.', s),
  ],
  adoption: [
    'needsPerson',
    'waiting to adopt',
    (s) => held('See how the adoption stands.', s, `rollwave adopt ${s.own}`),
  ],
  adopted: [
    'needsPerson',
    'adopted',
    (s) =>
      held('Delete the old set on the hub.', s, `kubectl -n ${s.own.replace('/', ' delete manifestworkreplicaset ')}`),
  ],
  queue: ['byItself', 'queued', (s) => held('It starts when its turn comes.', s, `rollwave status ${s.own} --watch`)],
  heldBack: ['needsPerson', 'held back', (s) => held('Merge a fix, or retry to run it as it is.', s, retry(s))],
  unknownState: [
    'failure',
    'needs recovery',
    (s) => held('See what a recovery would do.', s, `rollwave recover ${s.own} --dry-run`),
  ],
};

export function ruleFor({ cause, until }: Concern): Rule {
  return cause === 'window' && until === undefined ? ['needsPerson', 'held by a window', atWindow] : RULES[cause];
}
