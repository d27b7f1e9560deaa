// The API, the page and the command line all check their filters here.
import { z } from 'zod';
import { AUDIT_KINDS } from '../../core/audit/query.ts';
import { parseDateTime } from '../../core/base/date-time.ts';
import { parseSelector } from '../../core/base/selector.ts';
import { FLEET_STATES } from '../../core/fleet/standing.ts';
import { isRolloutName } from '../commands/parse.ts';

/** A form sends the fields that were left empty too. */
const optional = <T>(schema: z.ZodType<T, string>): z.ZodType<T | undefined> =>
  z.preprocess((text) => (typeof text === 'string' ? text.trim() || undefined : text), schema.optional());

function parsed<T>(parse: (text: string) => T | undefined, expected: string): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    const value = text.length <= 2_000 ? parse(text) : undefined;
    if (value === undefined) context.addIssue({ code: 'custom', message: expected });
    return value ?? z.NEVER;
  });
}

const oneOf = <T extends string>(words: readonly T[]): z.ZodType<T, string> =>
  parsed(
    (text) => words.find((word) => word.toLowerCase() === text.toLowerCase()),
    `Expected one of ${words.join(', ')}`,
  );

const count = (most: number): z.ZodType<number, string> =>
  parsed(
    (text) => (/^[1-9]\d*$/.test(text) && Number(text) <= most ? Number(text) : undefined),
    `Expected a whole number from 1 to ${most}`,
  );

const text = optional(z.string().max(400, 'Expected at most 400 characters'));
const DATE = 'Expected a date such as 2027-03-31, or a time such as 2027-03-31T18:00Z';

export const fleetQuery = z.object({
  name: text,
  labels: optional(parsed(parseSelector, 'Expected a selector such as region=eu,tier!=edge')),
  rollout: text,
  state: optional(oneOf(FLEET_STATES)),
  /** The API lists by name, and goes on after this one. */
  after: text,
  /** The page lists the worst first, so it has numbered pages. */
  page: optional(count(10_000)),
});
export type FleetQuery = z.output<typeof fleetQuery>;

export const auditQuery = z.object({
  rollout: optional(z.string().refine(isRolloutName, 'Expected NAMESPACE/NAME, such as apps/storefront')),
  cluster: optional(z.string().max(253).toLowerCase()),
  only: optional(oneOf(AUDIT_KINDS)),
  since: optional(parsed((date) => parseDateTime(date, 'UTC'), DATE)),
  until: optional(parsed((date) => parseDateTime(date, 'UTC', 'end'), DATE)),
  limit: optional(count(1_000)),
  before: optional(z.string().regex(/^\d{15}#\d{10}#[^#]{3,320}#\d{1,4}$/, 'Expected the "next" of an earlier page')),
});
export type AuditQuery = z.output<typeof auditQuery>;
