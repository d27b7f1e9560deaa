import { z } from 'zod';
import { parseDateTime } from '../../core/base/date-time.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { RolloutKey, RolloutSpec } from '../../core/model/spec.ts';
import type { GroupUse } from './fault.ts';
import { pinSchema, toPin } from './pin.ts';
import { dateTime, toWindow, windowSchema } from './window.ts';

const approver = z
  .string()
  .regex(/^@?[A-Za-z0-9][\w-]*(\/[\w.-]+)?$/, 'Write a GitHub login, or a team as org/team-slug.');

const ROLLOUT_NAME = 'Write the name of a rollout, or namespace/name.';
const rolloutName = z
  .string(ROLLOUT_NAME)
  .max(320)
  .regex(/^([-a-z0-9]+\/)?[-a-z0-9.]+$/, ROLLOUT_NAME);

export const commonControls = z.strictObject({
  revisionHistoryLimit: z.int().min(0).default(10),
  onNewRevision: z.enum(['Supersede', 'Queue']).default('Supersede'),
  approvers: z.array(approver).default([]),
  preventSelfApproval: z.boolean().default(false),
  notBefore: dateTime.optional(),
  windows: z.array(windowSchema).default([]),
});

/** A rollout that writes ManifestWorks has these as well. */
export const controls = commonControls.extend({
  dependsOn: z.array(rolloutName, 'List rollouts, such as [database].').default([]),
  promoteFrom: rolloutName.optional(),
  pins: z.array(pinSchema).max(LIMITS.pinsPerRollout).default([]),
  selfHeal: z.boolean().default(true),
  revertPullRequest: z.boolean().default(false),
});

export type Controls = Omit<RolloutSpec, 'kind' | 'namespace' | 'name' | 'placements'>;

export function toControls(authored: z.output<typeof controls>, namespace: string): Controls {
  const keyOf = (other: string): RolloutKey => (other.includes('/') ? other : `${namespace}/${other}`);
  const dependsOn = new Set(authored.dependsOn.map(keyOf));
  return {
    revisionHistoryLimit: authored.revisionHistoryLimit,
    onNewRevision: authored.onNewRevision,
    selfHeal: authored.selfHeal,
    revertPullRequest: authored.revertPullRequest,
    approvers: [...new Set(authored.approvers.map((login) => login.replace(/^@/, '').toLowerCase()))],
    preventSelfApproval: authored.preventSelfApproval,
    windows: authored.windows.map(toWindow),
    ...(dependsOn.size > 0 && { dependsOn: [...dependsOn] }),
    ...(authored.promoteFrom && { promoteFrom: keyOf(authored.promoteFrom) }),
    ...(authored.pins.length > 0 && { pins: authored.pins.map(toPin) }),
    ...(authored.notBefore !== undefined && { notBefore: parseDateTime(authored.notBefore) }),
  };
}

export function groupsInWindows(windows: { groups?: string[] }[], placements: string[]): GroupUse[] {
  return windows.flatMap(({ groups = [] }, index) =>
    groups.map((name, n) => ({ name, placements, path: ['spec', 'windows', index, 'groups', n] })),
  );
}
