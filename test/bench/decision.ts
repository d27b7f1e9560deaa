// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { decide } from '../../dist/src/core/engine/index.js';
import type { Input } from '../../src/core/engine/index.ts';
import type { Cursor } from '../../src/core/model/cursor.ts';
import { Inputs } from '../../src/pipeline/advance/inputs.ts';
import { Revisions } from '../../src/pipeline/advance/revisions.ts';
import { TargetSession } from '../../src/pipeline/advance/target-session.ts';
import { compacted } from '../../src/store/compact.ts';
import { canaryFirst, deployment, progressive } from '../support/config-files.ts';
import { hotfix } from '../support/stores.ts';
import { FILES, Story } from '../support/story.ts';
import { figure, heading, median } from './figures.ts';

const [CLUSTERS, ZONES, DECISIONS] = [10_000, 30, 200];
const STRATEGY = progressive({ ...canaryFirst, minSuccessTime: '10m', maxConcurrency: '25%' });
const NIGHT = {
  kind: 'Allow',
  schedule: '0 2 * * *',
  duration: '3h',
  timeZone: '${cluster.labels.tz}',
  groups: ['stores'],
};

/** Real zones with as many different offsets as there are. */
function zones() {
  const offset = (timeZone: string) => new Date(0).toLocaleString('en', { timeZone });
  const names = Intl.supportedValuesOf('timeZone').filter((name) => /^\w+\/\w+$/.test(name));
  return [...new Map(names.map((name) => [offset(name), name.replace('/', '.')])).values()].slice(0, ZONES);
}

/** Times the engine on the rollout as it stands, with the inputs that a new worker would give it. */
async function time(story: Story, name: string, expected: (cursor: Cursor) => boolean) {
  const ports = story.portsFor({ name: 'bench', killed: false });
  // A worker's lease holds the state in this form.
  const { cursor } = compacted(await story.clock.run(ports.store.readRollout(story.key)));
  if (!expected(cursor)) throw new Error(`The rollout is not where "${name}" needs it.`);
  const polled = { inbox: { commands: [] }, ...(await story.clock.run(ports.store.readIndex())) };
  const revisions = new Revisions(ports.store);
  const target = new TargetSession(ports, revisions, () => {});
  const inputs = new Inputs(ports, target, revisions, () => {});
  target.open(cursor.spec, polled.index);
  await story.clock.run(inputs.refresh(cursor, polled, false));
  const times = Array.from({ length: DECISIONS }, () => {
    const startedAt = performance.now();
    const input: Input = {
      ...inputs.current(cursor, polled),
      now: story.clock.now(),
      epoch: cursor.sequence[0],
      attempts: new Map(),
    };
    if (!expected(decide(cursor, input).cursor)) throw new Error(`The decision undid "${name}".`);
    return performance.now() - startedAt;
  });
  target.close();
  const [first = 0, ...later] = times;
  const p95 = later.toSorted((a, b) => a - b)[Math.floor(later.length * 0.95)] ?? 0;
  figure(name, `${median(later).toFixed(1)} ms, ${p95.toFixed(1)} ms, ${first.toFixed(0)} ms`);
}

export async function benchDecision() {
  const inZones = zones();
  heading(
    `One decision, ${CLUSTERS} clusters in ${inZones.length} time zones (median, 95th percentile, a worker's first)`,
  );
  const story = new Story({ groups: { canary: ['lab'], stores: [] }, strategy: STRATEGY });
  for (let at = 1; at < CLUSTERS; at++)
    story.join(`store-${at}`, 'stores', { tz: inZones[at % ZONES], store: `store-${at}` });
  await story.release('v1', story.document({ type: 'All' }));
  await story.wait('1m');
  const pins = [
    { clusters: Array.from({ length: 50 }, (_, at) => `store-${at + 100}`), reason: 'Stocktaking' },
    { clusterSelector: { matchLabels: { store: 'store-7' } }, reason: 'Refit' },
  ];
  const spec = { windows: [NIGHT], pins };
  const waitsForNight = ({ run }: Cursor) =>
    !!run?.groups.some(({ holds }) => holds.some(({ cause }) => cause === 'window'));
  const isFix = (cursor: Cursor) => waitsForNight(cursor) && !!cursor.ledger.get('store-1')?.carriedOver;
  const closed = `store-${inZones.findIndex((zone) => zone.startsWith('Europe')) + ZONES}`;

  await story.merge(story.document(STRATEGY, { ...spec, ...hotfix('fix', closed) }));
  await story.wait('2m');
  await time(story, 'a fix for one store, which waits for its window', isFix);

  await story.release('v2', story.document(STRATEGY, spec));
  await story.wait('12m');
  await time(story, 'a release, with some zones started and the rest waiting', waitsForNight);

  const named = deployment('v3');
  Object.assign(named.metadata, { annotations: { store: '${cluster.name}' } });
  await story.merge({ [FILES.manifest]: named, ...story.document(STRATEGY, { ...spec, substitute: true }) });
  await story.wait('12m');
  await time(story, 'the same, with other manifests for every cluster', waitsForNight);
}
