import { type FilePlace, mayHideSomething, type RepoIndex } from '../model/desired.ts';
import type { RolloutKey } from '../model/spec.ts';
import { windowId } from '../waves/windows.ts';
import { type Link, ruleFor, type Subject, URGENCIES, type Urgency } from './remedies.ts';
import type { Concern } from './types.ts';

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
