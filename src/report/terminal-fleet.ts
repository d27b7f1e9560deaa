import type { AuditRecord } from '../core/audit/records.ts';
import { formatDuration } from '../core/base/duration.ts';
import { formatTime, plural, someNames } from '../core/base/prose.ts';
import type { FleetState } from '../core/fleet/standing.ts';
import { describePin } from '../core/pins/pins.ts';
import {
  type Age,
  type ClusterRow,
  type ClusterStatus,
  type RolloutOnCluster,
  type StateCounts,
  worstFirst,
} from '../core/view/clusters.ts';
import type { NextStep } from '../core/view/next-steps.ts';
import type { Promotion } from '../core/view/promotions.ts';
import { columns, headings, type Line, paint, type Span, stack, type Tone, toned } from './terminal-layout.ts';
import {
  ageWarnings,
  capitalised,
  changeLine,
  fleetTally,
  runsText,
  STAGE_WORDS,
  shortHash,
  statesText,
  withConnection,
} from './wording.ts';

export interface TerminalOptions {
  colour?: boolean;
  /** The address of the status page, and the flags with which the user reached Rollwave. */
  pageUrl?: string;
  connection?: string;
}

const FLEET_TONES: Readonly<Record<FleetState, Tone>> = {
  failing: 'red',
  nonCompliant: 'red',
  leftovers: 'red',
  offline: 'yellow',
  behind: 'yellow',
  ahead: 'yellow',
  drifted: 'yellow',
  pinned: 'yellow',
  progressing: 'cyan',
  waiting: 'dim',
  healthy: 'green',
};

export const URGENCY_TONES: Readonly<Record<NextStep['urgency'], Tone>> = {
  failure: 'red',
  needsPerson: 'yellow',
  byItself: 'cyan',
};

export const statesSpan = (states: readonly FleetState[]): Span =>
  toned(states[0] ? FLEET_TONES[states[0]] : 'dim', statesText(states));

export function revisionLabel(hash: string | null, number: number | undefined): string {
  if (hash === null) return '-';
  return number === undefined ? shortHash(hash) : `${number} (${shortHash(hash)})`;
}

export function ageLines(age: Age): Line[] {
  const seen = age.observedAt === null ? 'The hub has not been looked at yet.' : `As of ${formatTime(age.observedAt)}.`;
  return [
    [toned('dim', seen)],
    ...ageWarnings(age).map((warning) => [toned('yellow', warning)]),
    ...(age.stale ? [['  rollwave doctor']] : []),
  ];
}

export function stepLines(step: NextStep, { pageUrl, connection }: TerminalOptions, indent = ''): Line[] {
  const { urgency, label, reason, until, advice, commands, links } = step;
  const end = until === undefined ? '' : ` (until ${formatTime(until)})`;
  const [link] = links.flatMap(({ href }) => (href.startsWith('/') ? (pageUrl ? pageUrl + href : []) : href));
  return [
    [indent, toned(URGENCY_TONES[urgency], `${capitalised(label)}: `), reason, end],
    [indent, toned('dim', `  ${advice}`)],
    ...commands.map((command) => [indent, `    ${withConnection(command, connection)}`]),
    ...(link ? [[indent, toned('dim', `  ${link}`)]] : []),
  ];
}

function connectionSpan({ online, since }: Pick<ClusterRow, 'online' | 'since'>): Span {
  if (online === null) return toned('dim', 'no ManagedCluster on the hub');
  return toned(
    online ? 'green' : 'yellow',
    `${online ? 'online' : 'offline'}${since === null ? '' : ` since ${formatTime(since)}`}`,
  );
}

export function renderClusters(
  list: Age & { counts: StateCounts & { total: number }; clusters: ClusterRow[] },
  { colour = false }: TerminalOptions,
): string {
  const rows = worstFirst(list.clusters, ({ name }) => name).map((row) => [
    row.name,
    connectionSpan(row),
    statesSpan(row.states),
    `${row.counts.total}`,
    row.worst ? `${row.worst.rollout}${row.worst.reason ? `: ${row.worst.reason}` : ''}` : '',
  ]);
  const table =
    rows.length > 0
      ? columns([headings('CLUSTER', 'CONNECTION', 'STATE', 'ROLLOUTS', 'WORST'), ...rows])
      : [['No cluster matches.']];
  const total = list.counts.total > 0 ? [[`${plural(list.counts.total, 'cluster')}: ${fleetTally(list.counts)}.`]] : [];
  return paint(stack([table, [...total, ...ageLines(list)]]), colour);
}

function detailLines(
  each: RolloutOnCluster,
  { online }: ClusterStatus,
  options: TerminalOptions & { now: number },
): Line[] {
  const { reason, since, pin, hold, violations = [] } = each;
  const lasting = since === undefined ? '' : ` (for ${formatDuration(Math.max(0, options.now - since))})`;
  // That the cluster is offline is said at the top, and a violation below.
  const isNews =
    online === false ? reason?.includes('failing') : !violations.some(({ cause }) => reason?.includes(cause));
  return [
    ...(reason && isNews ? [['    ', reason, toned('dim', lasting)]] : []),
    ...(pin ? [['    ', describePin(pin)]] : []),
    ...violations.map(({ policy, cause }) => ['    ', toned('red', `${policy} is NonCompliant: `), cause]),
    ...(hold ? stepLines(hold, options, '    ') : []),
  ];
}

export function renderCluster(cluster: ClusterStatus & Age, options: TerminalOptions & { now: number }): string {
  const labels = Object.entries(cluster.labels).map(([key, value]) => `${key}=${value}`);
  const [heading = [], ...rows] = columns([
    headings('ROLLOUT', 'STATE', 'HEALTH', 'ASSIGNED', 'RUNNING', 'CHANGE'),
    ...cluster.rollouts.map((each) => {
      const { rollout, states, health, assigned, running, revisions } = each;
      const change = running ? revisions[running]?.change : undefined;
      const nameOf = (hash: string | null): string => revisionLabel(hash, revisions[hash ?? '']?.number);
      const commit = change ? `${shortHash(change.commit)} ${change.title}` : '';
      return [rollout, statesSpan(states), health, nameOf(assigned), runsText(each, nameOf), commit];
    }),
  ]);
  const table = cluster.rollouts.flatMap((each, at) => [rows[at] ?? [], ...detailLines(each, cluster, options)]);
  const blocks = [
    [
      [toned('bold', cluster.name), '  ', connectionSpan(cluster)],
      [toned('dim', labels.sort().join(', ') || 'No labels')],
    ],
    cluster.online === false
      ? [
          ['What it lacks is delivered when it returns. To see what the hub knows:'],
          [`  kubectl describe managedcluster ${cluster.name}`],
        ]
      : [],
    table.length > 0 ? [heading, ...table] : [['No rollout has reached this cluster.']],
    ageLines(cluster),
  ];
  return paint(stack(blocks), options.colour ?? false);
}

export function promotionLines({ rollouts, changes }: Promotion): Line[] {
  const rows = changes.map(({ change, stages }) => [
    ...stages.map(
      ({ state, held, running, total }) =>
        `${held ?? STAGE_WORDS[state]}${running > 0 ? `, on ${running}/${total}` : ''}`,
    ),
    changeLine(change),
  ]);
  return rows.length > 0 ? columns([headings(...rollouts, 'CHANGE'), ...rows]) : [];
}

export function renderAudit(records: readonly AuditRecord[], { colour = false }: TerminalOptions): string {
  const rows = records.map(({ at, rollout, run, change, command, message, clusters }) => [
    toned('dim', formatTime(at)),
    rollout,
    `${run ?? '-'}`,
    change ? shortHash(change.commit) : '-',
    command ? `${command.actor.login} (${command.actor.via})` : toned('dim', 'rollwave'),
    [
      command
        ? toned(command.accepted ? 'bold' : 'red', `${command.action}${command.accepted ? '' : ' refused'}: `)
        : '',
      message,
      toned('dim', clusters ? ` ${someNames(clusters)}` : ''),
    ],
  ]);
  return paint(
    rows.length > 0
      ? columns([headings('WHEN', 'ROLLOUT', 'RUN', 'COMMIT', 'WHO', 'WHAT'), ...rows])
      : [['No record matches.']],
    colour,
  );
}
