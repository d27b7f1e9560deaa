import { canaryFirst, perGroup } from './config-files.ts';
import { named, onV1, type Setting, type Story } from './story.ts';

export const [EAST, WEST] = [named('e', 4), named('w', 4)];
export const STORES = ['lab', ...EAST, ...WEST];

/** A fleet on `v1`, with a canary and two regions. Each store has its name as the label `store`. */
export async function stores(strategy: object = perGroup(canaryFirst), setting: Partial<Setting> = {}) {
  const groups = setting.groups ?? { canary: ['lab'], east: EAST, west: WEST };
  const story = await onV1({ groups, strategy, ...setting });
  for (const name of Object.values(groups).flat()) label(story, name, { store: name });
  await story.wait('2m');
  return story;
}

export function label(story: Story, name: string, labels: Record<string, string | undefined>) {
  const all = { ...story.hub.get('ManagedCluster', undefined, name)?.metadata.labels, ...labels };
  story.hub.setLabels(name, JSON.parse(JSON.stringify(all)));
}

/** The overrides that give some stores another image. */
export function hotfix(tag: string, ...names: string[]) {
  const patch = { spec: { template: { spec: { containers: [{ name: 'web', image: `shop/web:${tag}` }] } } } };
  const clusterSelector = { matchExpressions: [{ key: 'store', operator: 'In', values: names }] };
  return { overrides: [{ clusterSelector, patches: [{ target: { kind: 'Deployment', name: 'web' }, patch }] }] };
}

/** The stores that have this tag. */
export const having = (story: Story, tag: string) =>
  Object.entries(story.fleet())
    .flatMap(([name, held]) => (held === tag ? name : []))
    .sort();

export const workers = (story: Story) => story.invocations.filter(({ name }) => name === 'advance').length;
