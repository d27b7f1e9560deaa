import { type FilePlace, mayHideSomething, type RepoIndex } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';
import { windowId } from '../waves/windows.ts';
import { clusterPath, rolloutPath, withQuery } from './paths.ts';
import type { Concern } from './types.ts';

/** The most urgent comes first. A wait that is `byItself` ends without anyone doing anything. */
const URGENCIES = ['failure', 'needsPerson', 'byItself'] as const;
export type Urgency = (typeof URGENCIES)[number];

export interface Link {
  text: string;
  /** This is a page on GitHub, or a path of the status page. */
  href: string;
}

export interface NextStep extends Pick<Concern, 'cause' | 'reason' | 'since' | 'until'> {
  urgency: Urgency;
  /** A few words in lower case, such as `needs approval`. */
  label: string;
  advice: string;
  /** There is at least one command, and at least one link. */
  commands: string[];
  links: Link[];
}

export interface Repo {
  index: RepoIndex | undefined;
  /** The repo's page on GitHub. The local stand-in has none. */
  url?: string;
}

interface Subject extends Concern {
  own: RolloutKey;
}

interface Remedy {
  advice: string;
  commands: string[];
  /** The link leads to the place in Git that has to change, or else to the commit's checks, and to this page. */
  page: Link;
}

type Rule = [urgency: Urgency, label: string, remedy: (subject: Subject) => Remedy];

const ofRun = ({ run }: Subject): string => (run === undefined ? '' : ` --run ${run}`);

function clustersThatAre(state: string, { own }: Subject): Link {
  const text = `The clusters that are ${state === 'nonCompliant' ? 'NonCompliant' : state}`;
  return { text, href: withQuery('/clusters', { rollout: own, state }) };
}

const heldState = ({ run }: Subject): string => (run === undefined ? 'behind' : 'waiting');
const listing = (state: string, { own }: Subject): string => `rollwave clusters --rollout ${own} --state ${state}`;

/** The advice is followed by these commands, or else by one that lists the clusters which wait. */
const held = (advice: string, subject: Subject, ...commands: string[]): Remedy => ({
  advice,
  commands: commands.length > 0 ? commands : [listing(heldState(subject), subject)],
  page: clustersThatAre(heldState(subject), subject),
});

function onCluster(advice: string, subject: Subject, ...commands: string[]): Remedy {
  const { cluster } = subject;
  if (!cluster) return { advice, commands: [listing('failing', subject)], page: clustersThatAre('failing', subject) };
  return {
    advice,
    commands: [`rollwave clusters ${cluster}`, ...commands],
    page: { text: cluster, href: clusterPath(cluster) },
  };
}

function onOther(advice: string, { own, rollout = own }: Subject): Remedy {
  return { advice, commands: [`rollwave status ${rollout}`], page: { text: rollout, href: rolloutPath(rollout) } };
}

function inConfig(advice: string, command: string): Remedy {
  return { advice, commands: [command], page: { text: 'All rollouts and config problems', href: '/' } };
}

const REMEDY_WORDS = {
  undo: 'To take that back, run undo in a checkout and merge the result.',
  retry: 'If the cause is mended, retry runs it again.',
  abort: 'To put stable back on every cluster now, abort.',
};

function afterStop(subject: Subject): Remedy {
  const { own, inGit = [], remedies = [] } = subject;
  const commands = remedies.map((action) => `rollwave ${action} ${own}${action === 'abort' ? ofRun(subject) : ''}`);
  return {
    advice: [inGit, ...remedies.map((action) => REMEDY_WORDS[action])].flat().join(' ') || 'A newer commit is queued.',
    commands: commands.length > 0 ? commands : [`rollwave status ${own} --watch`],
    page: { text: 'What each cluster has now', href: withQuery('/clusters', { rollout: own }) },
  };
}

function atGate(subject: Subject): Remedy {
  const { own, gate } = subject;
  if (!gate) return held('Approve the commit that waits.', subject, `rollwave approve ${own}`);
  const who = gate.approvers.join(', ') || 'anyone with write access';
  const all = gate.kind === 'upgrade' ? ['rollwave approve --all-upgrades'] : [];
  return held(`Approvers: ${who}.`, subject, `rollwave approve ${own} ${gate.id}${ofRun(subject)}`, ...all);
}

function atWindow(subject: Subject): Remedy {
  const { own, place, until, run } = subject;
  const where = place ? `It is defined at ${place.file}:${place.line}.` : '';
  const end = until === undefined ? 'It does not open until that is changed in Git.' : 'It opens by itself.';
  if (run === undefined) return held(`${where} ${end}`.trim(), subject);
  const expedite = `rollwave expedite ${own} "Why it cannot wait"${ofRun(subject)}`;
  return held(`${where} ${end} In an emergency, an approver can expedite this run.`.trim(), subject, expedite);
}

const skip = ({ own, cluster }: Subject): string => `rollwave skip ${own} ${cluster}`;
const retry = ({ own }: Subject): string => `rollwave retry ${own}`;
const mendOrSkip = (s: Subject): Remedy => onCluster('Mend the cluster, or skip it in this run.', s, skip(s));
const checkHub = (s: Subject): Remedy =>
  held('It carries on once the hub answers. Check the link.', s, 'rollwave doctor');
const waitForOther = (s: Subject): Remedy => onOther('It carries on once the other rollout has got that far.', s);

const RULES: Readonly<Record<Concern['cause'], Rule>> = {
  halted: ['failure', 'halted', afterStop],
  rollingBack: ['failure', 'rolling back', afterStop],
  rolledBack: ['failure', 'rolled back', afterStop],
  notRestored: ['failure', 'rollback failed', (s) => onCluster('Stable is not healthy there. Mend the cluster.', s)],
  tolerated: ['failure', 'rolling out with failures', mendOrSkip],
  leftBehind: [
    'failure',
    'completed with failures',
    (s) => onCluster('Mend the cluster, and then retry.', s, retry(s)),
  ],
  failing: ['failure', 'failing', (s) => onCluster('No run is changing it, so look at the cluster itself.', s)],
  leftovers: [
    'failure',
    'left objects behind',
    (s) => onCluster('Remove them as the cluster says, and retry.', s, retry(s)),
  ],
  nonCompliant: [
    'needsPerson',
    'NonCompliant',
    (s) => onCluster('See what each cluster violates.', s, listing('nonCompliant', s)),
  ],
  refused: [
    'failure',
    'merge refused',
    () => inConfig('It keeps its last good version. Merge a fix.', 'rollwave validate'),
  ],
  unrendered: ['byItself', 'not rendered yet', () => inConfig('Rollwave tries again every minute.', 'rollwave doctor')],
  drift: ['needsPerson', 'changed on the hub', (s) => onCluster('Resume, set selfHeal, or merge the same change.', s)],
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
  promotion: ['byItself', 'waiting for promotion', (s) => onOther('It starts once the commit is stable there.', s)],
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
  brokenDependency: ['needsPerson', 'a dependency is failing', (s) => onOther('Mend the other rollout first.', s)],
  handover: ['byItself', 'handing objects over', waitForOther],
  coOwner: ['byItself', 'waiting for another rollout', waitForOther],
  conflict: ['failure', 'in conflict', (s) => onOther('Change one of the two rollouts in Git.', s)],
  unreadNeighbour: [
    'byItself',
    'waiting for another rollout',
    (s) => onOther('If this lasts, look at that rollout.', s),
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

function ruleFor({ cause, until }: Concern): Rule {
  return cause === 'window' && until === undefined ? ['needsPerson', 'held by a window', atWindow] : RULES[cause];
}

/** Concerns that are equally urgent keep their order. */
export function mostUrgentFirst(concerns: readonly Concern[]): Concern[] {
  const rank = (concern: Concern): number => URGENCIES.indexOf(ruleFor(concern)[0]);
  return concerns.toSorted((a, b) => rank(a) - rank(b));
}

function placeOf({ cause, place, window, own, rollout = own }: Subject, index?: RepoIndex): FilePlace | undefined {
  const desired = index?.rollouts[rollout];
  if (place || !index || !desired) return place;
  if (cause === 'pin' || cause === 'wrongPin') return desired.places?.pins[0];
  if (cause !== 'window') return undefined;
  const among = (windows: RepoIndex['freeze'], places?: FilePlace[]): FilePlace | undefined =>
    places?.[windows.findIndex((each) => windowId(each) === window)];
  return among(index.freeze, index.freezePlaces) ?? among(desired.spec.windows, desired.places?.windows);
}

function linksToGitHub({ place, commit, gate }: Subject, { index, url }: Repo): Link[] {
  if (!url) return [];
  if (place && index) {
    const path = place.file.split('/').map(encodeURIComponent).join('/');
    return [{ text: `${place.file}:${place.line}`, href: `${url}/blob/${index.commit}/${path}#L${place.line}` }];
  }
  return commit
    ? [{ text: gate ? 'Approve on GitHub' : 'Checks on GitHub', href: `${url}/commit/${commit}/checks` }]
    : [];
}

export function nextStep(concern: Concern, own: RolloutKey, repo: Repo): NextStep {
  const subject = { ...concern, own, place: placeOf({ ...concern, own }, repo.index) };
  const [urgency, label, remedy] = ruleFor(concern);
  const { advice, commands, page } = remedy(subject);
  const { cause, reason, since, until } = concern;
  return {
    cause,
    urgency,
    label,
    reason,
    since,
    until,
    advice,
    commands,
    links: [...linksToGitHub(subject, repo), page],
  };
}

/** A refused merge changes nothing, so no cursor knows of it. */
export function refusalOf(rollout: RolloutKey, index: RepoIndex | undefined): Concern[] {
  const desired = index?.rollouts[rollout];
  if (!index) return [];
  const { problems, kept } = index.result;
  const own = problems.find((each) => each.rollout === rollout);
  if (!own && desired?.refusedAt === undefined) return [];
  const inFiles = own ?? problems.find(({ file }) => desired?.files.includes(file));
  const problem = inFiles ?? (desired?.lostInForcePush ? undefined : problems.find(mayHideSomething));
  const why = [
    !inFiles && kept.find((each) => each.rollout === rollout)?.reason,
    problem && `${problem.file}:${problem.line}: ${problem.cause} ${problem.fix}`,
  ];
  const waits = !!problem?.temporary;
  const commit = index.commit.slice(0, 7);
  const lead = waits
    ? `Commit ${commit} has yet to be rendered.`
    : `The merge was refused, as Git has it at commit ${commit}.`;
  const reason = [lead, ...why].filter(Boolean).join(' ');
  const place = problem && { file: problem.file, line: problem.line };
  return [{ cause: waits ? 'unrendered' : 'refused', reason, since: desired?.refusedAt, commit: index.commit, place }];
}

export function nextSteps(concerns: readonly Concern[], rollout: RolloutKey, repo: Repo): NextStep[] {
  return mostUrgentFirst([...refusalOf(rollout, repo.index), ...concerns]).map((each) => nextStep(each, rollout, repo));
}
