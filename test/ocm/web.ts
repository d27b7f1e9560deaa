import type { Loose, Rig } from '../agent/rig.ts';
import { canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import { namespace } from './objects.ts';

export const inNamespace = <T extends { metadata: object }>(object: T, name: string) => ({
  ...object,
  metadata: { ...object.metadata, namespace: name },
});

export const webOf = (rig: Rig, tag = '') => inNamespace(deployment(tag), rig.name);
export const storesOf = (rig: Rig) => inNamespace(placement(['canary', 'production']), rig.hubNamespace);
export const imageOf = (workload: Loose) => workload?.spec.template.spec.containers[0].image;

/** A rollout `web` of one Deployment and its namespace, which goes to the canary first and rolls back on a failure. */
export const webFiles = (rig: Rig, tag: string) => ({
  [FILES.placement]: storesOf(rig),
  [FILES.rollout]: inNamespace(rollout(perGroup(canaryFirst, { failureStrategy: 'AbortAll' })), rig.hubNamespace),
  'rollouts/web/manifests/a-namespace.json': namespace(rig.name),
  [FILES.manifest]: webOf(rig, tag),
});

/** Waits until the run of a commit, or its rollback, has completed. */
export const completed = (rig: Rig, commit: string, kind = 'rollout') =>
  rig.until(`the ${kind} of ${commit.slice(0, 7)} completes`, async () => {
    const run = (await rig.view('web'))?.run;
    return run?.change.commit === commit && run.kind === kind && run.phase === 'completed' ? run : undefined;
  });
