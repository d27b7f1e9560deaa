import { stringify } from 'yaml';
import { parseFleet } from '../../src/sandbox/fleet-file/read.ts';

export const managed = (name: string, labels: object = {}, rest: object = {}) => ({
  kind: 'ManagedCluster',
  metadata: { name, labels },
  ...rest,
});

export const fleetText = (items: object[]) => stringify({ apiVersion: 'v1', kind: 'List', items }, { version: '1.1' });

export function fleetOf(items: object[]) {
  const { fleet, problems } = parseFleet('fleet.yaml', Buffer.from(fleetText(items)));
  if (problems.length > 0) throw new Error(JSON.stringify(problems));
  return fleet;
}
