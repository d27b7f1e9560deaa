import { z } from 'zod';
import type { JsonObject } from '../../base/json.ts';

/*
 * One write is not always enough to take a cluster from what it has to a revision: the agent may lack a right, or may
 * not own a field. Rollwave then makes interim writes, each after the agent has answered the one before. All that it
 * has to remember between them is on the work itself, so any worker can carry on.
 */

/** The interim writes, in the order in which they are made. One that no object needs is left out. */
export const PHASES = {
  inspect: 'reading the objects that are about to change',
  detach: 'emptying webhook configurations and orphaning data before they leave',
  blank: 'taking over keys that a plain update wrote, in order to remove them',
  update: 'removing fields with a plain update',
  reset: 'handing fields over from plain updates to server-side apply',
  seed: 'creating objects with the first values of fields that controllers take over',
  share: 'handing the replicas over to an autoscaler',
  record: 'having the agent record the objects that it is to delete',
  wait: "waiting until other steps' webhooks and autoscalers have left",
  reclaim: 'making the work the owner of objects that have none, in order to delete them',
  apply: 'removing what has left Git',
  unshare: 'taking the replicas back from an autoscaler',
  confirm: 'checking that what has left Git is gone',
  abandon: 'letting go of objects that the agent cannot delete',
  expire: 'giving a completed Job its time to live',
  keep: "keeping the agent's rights until the objects that need them have left",
} as const;

export type Phase = keyof typeof PHASES;
export const PHASE_ORDER = Object.keys(PHASES) as Phase[];
export const isBefore = (a: Phase, b: Phase): boolean => PHASE_ORDER.indexOf(a) < PHASE_ORDER.indexOf(b);

const flag = z.literal(true).optional();

const leavingSchema = z.object({
  apiVersion: z.string(),
  id: z.object({ group: z.string(), kind: z.string(), resource: z.string(), namespace: z.string(), name: z.string() }),
  /** `empty` is for a webhook configuration, which a klusterlet may not delete. */
  fate: z.enum(['delete', 'orphan', 'empty']),
  /** It is to be emptied although it is orphaned, because its server leaves. */
  orphaned: flag,
  /** The agent records nothing while it cannot read one of a work's kinds, and deletes only what it has recorded. */
  unrecorded: flag,
  /**
   * The hash of a manifest that the agent has not reported as applied. It adds the owner in a second write, which can
   * fail alone. An object without an owner is the work's to delete if it has this hash, and otherwise someone else's.
   */
  attempted: z.string().optional(),
  /** Missing until the agent has said. `others`: another work owns it too, or instead. `free`: none does. */
  seen: z.enum(['gone', 'ours', 'others', 'free', 'terminating', 'unreadable']).optional(),
  /** It was dropped, and is still there. */
  left: flag,
});

const factsSchema = z.object({
  /** A plain update may own some of its fields, and an apply that drops such a field leaves it on the cluster. */
  plain: flag,
  /** It loses something that only a plain update removes. */
  replace: flag,
  /** It has been applied on the server, and a plain update alone would not undo that. */
  applied: flag,
  /** Keys that have left Git and that may have no apply as their owner, each with another value by which to take it over. */
  stale: z.array(z.object({ path: z.array(z.string()), blank: z.string().nullable() })).optional(),
  /** The replicas that the agent last set. Were it to drop them as their only owner, they would fall to one. */
  count: z.number().optional(),
  /** It had an autoscaler. */
  scaled: flag,
  /** The replicas that it was seen to have. */
  replicas: z.number().optional(),
  /** It is new to the cluster. */
  fresh: flag,
  /** The work may still own it, since the agent has not been seen to apply its orphaning. */
  owned: flag,
  /** It is a Job whose time to live has been withheld. */
  ttl: flag,
  /** It is on its way between two steps, and may have no owner. This is how it leaves, should it leave Git just then. */
  moving: leavingSchema.optional(),
  /** The work no longer has it, and keeps these facts for the step that is to take it over. */
  passing: flag,
  leaving: leavingSchema.optional(),
});

const memorySchema = z.object({
  /** By `manifestKey`. After the last write, `stale` and `leaving` are what the agent could not remove. */
  objects: z.record(z.string(), factsSchema),
  /** In an interim write, the positions of the manifests that it is for. A handover that interrupts one leaves it empty. */
  acting: z.array(z.number()).optional(),
  /** Those of them that the cluster must accept before the next write. */
  required: z.array(z.number()).optional(),
});

export type Leaving = z.infer<typeof leavingSchema>;
export type Facts = z.infer<typeof factsSchema>;
export type Memory = z.infer<typeof memorySchema>;

/** Undefined for a work without any, or with one that someone has garbled. */
export function parseMemory(text: string | undefined): Memory | undefined {
  try {
    return text ? memorySchema.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a work's spec is an interim write's, in which `ReadOnly` may stand for an object that the work owns. */
export const isInterim = ({ memory }: Pick<HeldWork, 'memory'>): boolean => !!memory?.acting;

/** A ManifestWork as the hub has it, with what its marks say. */
export interface HeldWork {
  object: JsonObject;
  memory: Memory | undefined;
  /** Set while it holds an interim write. */
  phase: Phase | undefined;
  /** Its spec has been changed to let go of objects that move to another step. */
  releasing: boolean;
  /** Its revision has the safe defaults. */
  safeDefaults: boolean;
  /** The Jobs that have completed on its cluster, by `jobId`, oldest first. */
  completedJobs: readonly string[];
}
