import { Cron } from 'croner';
import { z } from 'zod';
import { fillVariables, variableProblems } from '../../core/base/cluster-variables.ts';
import { hasOffset, parseDateTime } from '../../core/base/date-time.ts';
import { parseDuration } from '../../core/base/duration.ts';
import { zoneNamed } from '../../core/base/time-zone.ts';
import type { Window } from '../../core/model/spec.ts';
import { duration, labelSelector } from './fields.ts';

const DATE = 'Write a real date such as 2027-03-31, or a time such as 2027-03-31T18:00 or 2027-03-31T18:00:00+02:00.';
export const dateTime = z.string(DATE).refine((text) => parseDateTime(text) !== undefined, DATE);

function isCron(text: string): boolean {
  if (text.length > 200 || text.includes(':') || text.split(/\s+/).length !== 5) return false;
  try {
    return new Cron(text, { timezone: 'UTC' }).nextRun(new Date('2024-01-01T00:00:00Z')) !== null;
  } catch {
    return false;
  }
}

/** A default is the one part of a variable that can be checked without a cluster. */
function timeZoneFix(text: string): string | undefined {
  const filled = fillVariables(text, { name: '', labels: {}, claims: {} });
  const isKnown = 'missing' in filled || zoneNamed(filled.text);
  const fix = `Use an IANA time zone, such as Europe/Berlin or UTC, or take it from each cluster with "\${cluster.labels.KEY}".`;
  return variableProblems(text)[0] ?? (isKnown ? undefined : fix);
}

const timeZone = z
  .string()
  .max(400)
  .superRefine((text, context) => {
    const message = timeZoneFix(text);
    if (message) context.addIssue({ code: 'custom', input: text, message });
  });

const fields = z.strictObject({
  kind: z.enum(['Allow', 'Deny']),
  schedule: z
    .string()
    .trim()
    .refine(
      isCron,
      'Write five cron fields (minute, hour, day, month, weekday) for a time that occurs, such as "0 22 * * MON-FRI".',
    )
    .optional(),
  duration: duration()
    .refine((text) => parseDuration(text) !== 0, 'A window must last some time.')
    .optional(),
  from: dateTime.optional(),
  to: dateTime.optional(),
  timeZone: timeZone.default('UTC'),
  groups: z.array(z.string().min(1)).min(1).optional(),
  clusterSelector: labelSelector.optional(),
  reason: z.string().max(400).optional(),
});
type Fields = z.output<typeof fields>;

export function toWindow({ schedule, duration: length, from, to, ...authored }: Fields): Window {
  const zone = zoneNamed(authored.timeZone);
  const common = { ...authored, timeZone: zone ?? authored.timeZone };
  if (schedule !== undefined) return { ...common, schedule, durationMs: parseDuration(length ?? '') ?? 0 };
  const ends = { from, to };
  const local = zone ? [] : (['from', 'to'] as const).filter((end) => ends[end] && !hasOffset(ends[end]));
  return {
    ...common,
    ...(from !== undefined && { from: parseDateTime(from, zone) }),
    ...(to !== undefined && { to: parseDateTime(to, zone, 'end') }),
    ...(local.length > 0 && { local }),
  };
}

function checkSpan(context: z.core.ParsePayload<Fields>): void {
  if (context.issues.length > 0) return;
  const { value } = context;
  const refuse = (key: keyof Fields, message: string): void => {
    context.issues.push({ code: 'custom', path: [key], input: value[key], message });
  };
  const dated = value.from !== undefined || value.to !== undefined;
  if (dated && (value.schedule || value.duration)) {
    refuse(value.schedule ? 'schedule' : 'duration', 'A window has either schedule and duration, or from and to.');
  } else if (value.schedule && !value.duration) {
    refuse('duration', 'Say how long the window lasts each time, such as 4h.');
  } else if (!dated && !value.schedule) {
    refuse('schedule', 'Give schedule and duration, or from, to or both.');
  } else {
    const span = toWindow(value);
    if ('from' in span && (span.to ?? Infinity) <= (span.from ?? 0)) refuse('to', 'It must be later than from.');
  }
}

export const windowSchema = fields.check(checkSpan);
export const denyWindowSchema = fields
  .extend({ kind: z.literal('Deny', 'A freeze only denies: write Deny, or leave it out.').default('Deny') })
  .check(checkSpan);
