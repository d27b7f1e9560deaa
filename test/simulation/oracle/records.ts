import { gunzipSync } from 'node:zlib';
import type { AuditRecord } from '../../../src/core/audit/records.ts';
import { standingsOf } from '../../../src/core/fleet/standing.ts';
import type { Cursor } from '../../../src/core/model/cursor.ts';
import { parseWorkName } from '../fleet.ts';
import type { Cast } from '../simulate.ts';

async function trailOf({ oracle }: Cast, pk: string): Promise<AuditRecord[]> {
  const { items } = await oracle.table.range(pk, { from: '0', to: '~', limit: Number.POSITIVE_INFINITY });
  return items.reverse().flatMap(({ bytes = '' }) => JSON.parse(gunzipSync(bytes).toString()));
}

/** Through every crash and takeover, the trail has each event once, and each cluster's way to what it has now. */
export async function trailDiffers(cast: Cast, { rollout, counters, ledger }: Cursor) {
  const trail = await trailOf(cast, `audit#${rollout}`);
  const shared = (await trailOf(cast, 'audit')).filter((record) => record.rollout === rollout);
  if (shared.length !== trail.length)
    return `the two copies of the trail have ${trail.length} and ${shared.length} records.`;
  const events = trail.filter(({ clusters }) => !clusters).length;
  if (events !== counters.event) return `the trail has ${events} of ${counters.event} events.`;
  const last = new Map<string, string | null | undefined>();
  for (const { type, revision, clusters = [] } of trail)
    for (const cluster of clusters) {
      const undoesPart = type === 'applied' && last.delete(`partlyApplied ${cluster}`);
      if ((last.get(`${type} ${cluster}`) ?? null) === revision && !undoesPart)
        return `the trail repeats that ${cluster} was ${type}.`;
      last.set(`${type} ${cluster}`, revision);
    }
  for (const name of cast.fleet.clusters.keys()) {
    const { assignment, running, partly } = ledger.get(name) ?? {};
    for (const [type, revision] of Object.entries({
      assigned: assignment?.revision,
      applied: running,
      partlyApplied: partly,
    }))
      if ((last.get(`${type} ${name}`) ?? null) !== (revision ?? null))
        return `the trail lacks ${name}'s last "${type}".`;
  }
  return undefined;
}

/** What people are shown of a cluster agrees with what its agent says on the hub. */
export function standingDiffers({ fleet }: Cast, name: string, cursor: Cursor) {
  for (const [cluster, { health, assigned, running, partly, reason }] of standingsOf(cursor)) {
    const works = fleet.hub
      .list('ManifestWork', cluster)
      .filter(({ metadata }) => parseWorkName(metadata.name).rollout === name);
    const says = (type: string, status: string) => (work) =>
      work.status?.conditions?.some(
        (each) => each.type === type && each.status === status && each.observedGeneration === work.metadata.generation,
      );
    if (health === 'healthy' && works.some(says('Degraded', 'True')))
      return `${cluster} is degraded, and shown as healthy.`;
    if (health === 'healthy' && (running !== assigned || partly))
      return `${cluster} is healthy, and shown to run something else.`;
    const isWell = (work) => says('Degraded', 'False')(work) && says('Progressing', 'False')(work);
    const whole = works.length > 0 && !cursor.ledger.get(cluster)?.assignment?.steps;
    if (health === 'failing' && whole && works.every(isWell))
      return `${cluster} is well, and shown as failing: ${reason}`;
  }
  return undefined;
}
