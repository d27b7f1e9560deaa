import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { ClusterStatus, WaveInput } from '../../src/core/waves/wave-input.ts';
import { planWave } from '../../src/index.ts';

const NOW = 1_000_000;
const SETTINGS = { seed: 1, numRuns: 500 };
const STATUSES = ['ToApply', 'Progressing', 'Succeeded', 'Failed', 'TimeOut', 'Skip'] as const;

const amount = fc.oneof(
  fc.nat(4),
  fc.nat(100).map((percent) => `${percent}%`),
);
// Mostly done or untouched, or hardly a case would get past its first group.
const status = fc.constantFrom(...STATUSES, 'ToApply', 'ToApply', 'Succeeded', 'Succeeded', 'Succeeded');
const member = fc.record({ rank: fc.nat(99), status, age: fc.constantFrom(0, 59, 60, 119, 120, 500, 500) });
const cases = fc
  .record({
    type: fc.constantFrom('All', 'Progressive', 'ProgressivePerGroup', 'ManualPerGroup'),
    soak: fc.constantFrom(0, 60),
    deadline: fc.constantFrom(120, Number.POSITIVE_INFINITY),
    maxFailures: amount,
    maxConcurrency: amount,
    mandatory: fc.uniqueArray(fc.nat(4), { maxLength: 2 }),
    approved: fc.uniqueArray(fc.nat(4)),
    members: fc.array(fc.array(member, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 5 }),
  })
  .map(({ members, ...rules }) => ({
    ...rules,
    groups: members.map((group, index) => ({
      index,
      clusters: group.map((each, at) => ({ ...each, name: `c${each.rank}-${index}-${at}` })),
    })),
  }));
type Case = typeof cases extends fc.Arbitrary<infer T> ? T : never;
type Cluster = Case['groups'][number]['clusters'][number];

function inputOf({ type, soak, deadline, maxFailures, maxConcurrency, mandatory, approved, groups }: Case): WaveInput {
  const block = {
    minSuccessTime: `${soak}s`,
    progressDeadline: Number.isFinite(deadline) ? `${deadline}s` : 'None',
    maxFailures,
    maxConcurrency,
    mandatoryDecisionGroups: mandatory.map((index) => ({ groupName: `g${index}` })),
  };
  return {
    strategy: { type, all: block, progressive: block, progressivePerGroup: block, manualPerGroup: block },
    groups: groups.map(({ index, clusters }) => ({ index, name: `g${index}`, clusters: names(clusters) })),
    statuses: everyone(groups).map(({ name, status, age }) => ({ cluster: name, status, since: NOW - age * 1000 })),
    now: NOW,
    approved,
  };
}

const names = (clusters: Cluster[]) => clusters.map(({ name }) => name).sort();
const everyone = (groups: Case['groups']) => groups.flatMap(({ clusters }) => clusters);
const share = (of: number | string, total: number) =>
  typeof of === 'number' ? of : Math.ceil((Number.parseInt(of, 10) * total) / 100);

/** The rules, one after another, with no thought for speed. */
function model({ type, soak, deadline, groups, ...rules }: Case) {
  const waiting = ({ status }: Cluster) => status === 'ToApply';
  const late = ({ status, age }: Cluster) =>
    status === 'TimeOut' || ((status === 'Progressing' || status === 'Failed') && age >= deadline);
  const failed = (cluster: Cluster) => cluster.status === 'Failed' || late(cluster);
  const busy = (cluster: Cluster) =>
    cluster.status === 'Succeeded' ? cluster.age < soak : cluster.status === 'Progressing' && !late(cluster);
  const plan = (start: Cluster[], breached = false, limit?: number) => ({
    start: names(start).slice(0, limit),
    timedOut: names(everyone(groups).filter(late)),
    breached,
  });
  if (type === 'All') return plan(everyone(groups).filter(waiting));

  const blocked = rules.mandatory.some((index) => index >= groups.length);
  const startable = (clusters: Cluster[]) => (blocked ? [] : clusters.filter(waiting));
  const first = groups.filter(({ index }) => rules.mandatory.includes(index));
  const others = groups.filter((group) => !first.includes(group));
  const approved = rules.approved.flatMap((index) => others.filter((group) => group.index === index));
  const unapproved = type === 'ManualPerGroup' ? others.filter((group) => !approved.includes(group)) : [];
  const inTurn = { Progressive: [], ProgressivePerGroup: others, ManualPerGroup: [...approved, ...unapproved] }[type];
  for (const group of [...first, ...inTurn]) {
    const { clusters } = group;
    const tolerated = first.includes(group) ? 0 : share(rules.maxFailures, clusters.length);
    if (clusters.filter(failed).length > tolerated) return plan([], true);
    if (clusters.some(waiting) || clusters.some(busy))
      return plan(unapproved.includes(group) ? [] : startable(clusters));
  }
  if (type !== 'Progressive') return plan([]);
  const rest = everyone(others);
  if (rest.filter(failed).length > share(rules.maxFailures, everyone(groups).length)) return plan([], true);
  const inFlight = rest.filter((cluster) => busy(cluster) || (failed(cluster) && !late(cluster))).length;
  return plan(
    startable(rest),
    false,
    Math.max(0, (share(rules.maxConcurrency, rest.length) || rest.length) - inFlight),
  );
}

test('agrees with a naive model of the rules', () => {
  const agrees = (each: Case) => void expect(planWave(inputOf(each))).toMatchObject(model(each));
  fc.assert(fc.property(cases, agrees), SETTINGS);
});

test('does not depend on the order of its input, and lists the clusters that no group has', () => {
  const unordered = (each: Case) => {
    const input = inputOf(each);
    const groups = input.groups.map((group) => ({ ...group, clusters: group.clusters.toReversed() })).reverse();
    const strays = ['z', 'a'].map((cluster) => ({ cluster, status: 'Failed' as const }));
    const shuffled = planWave({ ...input, groups, statuses: [...strays, ...input.statuses].reverse() });
    expect(shuffled).toEqual({ ...planWave(input), removed: ['a', 'z'] });
  };
  fc.assert(fc.property(cases, unordered), SETTINGS);
});

test('gives the same plan until the time that it names, and starts no more once its choice is under way', () => {
  const steady = (each: Case) => {
    const input = inputOf(each);
    const plan = planWave(input);
    expect(planWave({ ...input, now: (plan.recheckAt ?? 2 * NOW) - 1 })).toEqual(plan);
    const started = plan.start.map((cluster) => ({ cluster, status: 'Progressing' as const, since: NOW }));
    expect(planWave({ ...input, statuses: [...input.statuses, ...started] }).start).toEqual([]);
  };
  fc.assert(fc.property(cases, steady), SETTINGS);
});

test('takes a healthy fleet through, starting each cluster once and the mandatory groups first', () => {
  const finishes = (each: Case) => {
    const mandatory = each.type === 'All' ? [] : each.mandatory.filter((index) => index < each.groups.length);
    const input = inputOf({ ...each, mandatory, approved: each.groups.map(({ index }) => index) });
    const statuses: ClusterStatus[] = [];
    for (let now: number | undefined = NOW; now !== undefined; ) {
      const { start, recheckAt } = planWave({ ...input, statuses, now });
      for (const cluster of start) statuses.push({ cluster, status: 'Succeeded', since: now });
      if (start.length === 0) now = recheckAt;
    }
    const order = statuses.map(({ cluster }) => cluster);
    const first = each.groups.flatMap(({ index, clusters }) => (mandatory.includes(index) ? names(clusters) : []));
    expect(order.slice(0, first.length)).toEqual(first);
    expect(order.toSorted()).toEqual(names(everyone(each.groups)));
  };
  fc.assert(fc.property(cases, finishes), SETTINGS);
});

/** Every place in a value at which something could be swapped for junk. */
function holes(value: unknown): ((junk: unknown) => void)[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    (junk: unknown) => void Reflect.set(value, key, junk),
    ...holes(inner),
  ]);
}

test('answers junk anywhere in its input with a plan or a RangeError that says what to write', () => {
  const nasty = fc.constantFrom(null, undefined, Number.NaN, -1, 1.5, '', '__proto__', '-5s', '1e9%', [null], {});
  const survives = (each: Case, at: number, junk: unknown) => {
    const input = inputOf(each);
    const places = holes(input);
    places[at % places.length]?.(junk);
    let plan: ReturnType<typeof planWave>;
    try {
      plan = planWave(input);
    } catch (error) {
      expect(error).toBeInstanceOf(RangeError);
      expect((error as Error).message).toMatch(/\. (Write|Use) /);
      return;
    }
    expect(plan.start.every((cluster) => typeof cluster === 'string')).toBe(true);
    expect(plan.recheckAt ?? 0).not.toBeNaN();
  };
  const junk = fc.oneof(nasty, fc.jsonValue({ maxDepth: 2 }));
  fc.assert(fc.property(cases, fc.nat(), junk, survives), { ...SETTINGS, numRuns: 1_500 });
});

test('does not take a time that is no number for a soak that is over', () => {
  const input: WaveInput = {
    strategy: { type: 'ProgressivePerGroup', progressivePerGroup: { minSuccessTime: '1h' } },
    groups: ['a', 'b'].map((name, index) => ({ index, name, clusters: [name] })),
    statuses: [{ cluster: 'a', status: 'Succeeded', since: Number.NaN }],
    now: NOW,
  };
  expect(() => planWave(input)).toThrow('statuses[0].since');
  expect(() => planWave({ ...input, statuses: [], now: Number.NaN })).toThrow('now');
});
