import { z } from 'zod';
import { decodeJson, type JsonObject } from '../../base/json.ts';
import { policyLeftoverSchema } from '../policies/leftovers.ts';
import { PRUNE_LEVELS } from '../policies/pruning.ts';

/*
 * Everything that Rollwave must remember between interim writes is in an annotation on the work, so that any worker can
 * carry on. The keys and the phase names in this file are therefore stored on the hub.
 */

/** Interim writes are made in this order. A phase that no object needs is skipped. */
export const PHASES = {
  inspect: 'reading the objects that are about to change',
  spare: 'having a policy let go of objects that must stay',
  prune: 'limiting what a policy prunes',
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
/** These writes read objects on the cluster. */
export const PROBE_PHASES: readonly Phase[] = ['inspect', 'confirm'];
/** These writes take effect only once the policy controller has evaluated them. */
export const POLICY_PHASES: readonly Phase[] = ['spare', 'prune'];

const flag = z.literal(true).optional();

const leavingSchema = z.object({
  apiVersion: z.string(),
  id: z.object({ group: z.string(), kind: z.string(), resource: z.string(), namespace: z.string(), name: z.string() }),
  /** `empty` is for a webhook configuration, which a klusterlet may not delete. */
  fate: z.enum(['delete', 'orphan', 'empty']),
  /** The webhook configuration is orphaned, but must still be emptied because its server leaves. */
  orphaned: flag,
  /** The agent records nothing while it cannot read one of a work's kinds, and deletes only what it has recorded. */
  unrecorded: flag,
  /**
   * This is the hash of a manifest that the agent has not reported as applied. The agent adds the owner in a second
   * write, which can fail alone. So the work deletes an object that has no owner if, and only if, it has this hash.
   */
  attempted: z.string().optional(),
  /** This is unset until the agent reports. `others` means that another work owns the object, `free` that none does. */
  seen: z.enum(['gone', 'ours', 'others', 'free', 'terminating', 'unreadable']).optional(),
  /** The work has dropped the object, but the cluster still has it. */
  left: flag,
});

const keysSchema = z.array(z.object({ path: z.array(z.string()), blank: z.string().nullable() })).optional();

const factsSchema = z.object({
  /** A plain update may own some of the object's fields, and an apply that drops such a field leaves it behind. */
  plain: flag,
  /** The object loses something that only a plain update removes. */
  replace: flag,
  /** The object has had a server-side apply, which a plain update alone would not undo. */
  applied: flag,
  /** These keys have left Git, but perhaps no apply owns them. Applying the `blank` value takes a key over. */
  stale: keysSchema,
  /** The last write's apply removes these keys. If the agent misses that write, they are `stale` for the next. */
  dropped: keysSchema,
  /** The agent last set this many replicas. If it dropped the field as its only owner, they would fall to one. */
  count: z.number().optional(),
  /** The workload had an autoscaler. */
  scaled: flag,
  /** The probe saw this many replicas. */
  replicas: z.number().optional(),
  /** The object is new to the cluster. */
  fresh: flag,
  /** The work may still own the object, since the agent has not been seen to orphan it. */
  owned: flag,
  /** The Job's time to live has been withheld. */
  ttl: flag,
  /** The object is moving between steps and may have no owner. If it leaves Git meanwhile, it leaves in this way. */
  moving: leavingSchema.optional(),
  /** The work no longer has the object, and keeps these facts for the step that will take it over. */
  passing: flag,
  leaving: leavingSchema.optional(),
  /** The policy template must first let go of the entries with these sources, and then prune at this level. */
  pruning: z.object({ level: z.enum(PRUNE_LEVELS), spare: z.array(z.string()) }).optional(),
  /** No work has the object, but a policy of a failed release has done this to it. */
  leftByPolicy: policyLeftoverSchema.optional(),
});

const memorySchema = z.object({
  /** The key is `manifestKey`. After the last write, `stale`, `leaving` and `leftByPolicy` are what is left. */
  objects: z.record(z.string(), factsSchema),
  /** An interim write is for the manifests at these positions. A handover that interrupts it empties the list. */
  acting: z.array(z.number()).optional(),
  /** The cluster must accept the manifests at these positions before the next write. */
  required: z.array(z.number()).optional(),
});

export type Leaving = z.infer<typeof leavingSchema>;
export type Facts = z.infer<typeof factsSchema>;
export type Memory = z.infer<typeof memorySchema>;

export const parseMemory = (text: string | undefined): Memory | undefined =>
  text ? decodeJson(text, memorySchema) : undefined;

/** In an interim write's spec, `ReadOnly` may stand for an object that the work owns. */
export const isInterim = ({ memory }: Pick<HeldWork, 'memory'>): boolean => !!memory?.acting;

/** This is a ManifestWork as the hub has it, with what its marks say. */
export interface HeldWork {
  object: JsonObject;
  memory: Memory | undefined;
  phase: Phase | undefined;
  /** The spec has been changed to release objects that move to another step. */
  releasing: boolean;
  safeDefaults: boolean;
  /** This lists the `jobId` of each Job that has completed on the cluster, oldest first. */
  completedJobs: readonly string[];
}
