// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, it } from 'vitest';
import { lines, load, OWN, repo, rollout } from './repo.ts';

const STAGING = 'rollouts/web/staging.yaml';
const staging = (spec = {}) => ({
  [STAGING]: rollout({ placementRefs: [{ name: 'staging' }], ...spec }, { name: 'web-staging' }),
});
const pinned = (fields: object) => ({ pins: [{ clusters: ['store-017'], reason: 'Stocktaking', ...fields }] });
const night = (timeZone: string) => ({ windows: [{ kind: 'Allow', schedule: '0 2 * * *', duration: '3h', timeZone }] });

async function loaded(spec: object) {
  const config = await load(repo({ ...staging(), [OWN]: rollout(spec) }));
  expect(lines(config)).toEqual([]);
  return config.rollouts.get('apps/web');
}

it('promotion, pins and windows are no part of the revision', async () => {
  const { hash, spec } = await loaded({
    promoteFrom: 'web-staging',
    ...pinned({ until: '2027-03-01', revision: '3FA9C01' }),
    ...night('America.New_York'),
  });
  expect(hash).toBe((await loaded({})).hash);
  expect(spec).toMatchObject({
    promoteFrom: 'apps/web-staging',
    pins: [{ until: Date.parse('2027-03-02T00:00Z'), revision: '3fa9c01' }],
    windows: [{ timeZone: 'America/New_York' }],
  });
});

describe('is refused, with its place and its fix:', () => {
  it.each([
    [
      'an unknown rollout',
      { promoteFrom: 'web-stagin' },
      'promoteFrom',
      /no rollout apps\/web-stagin to promote from\. Did you mean "apps\/web-staging"/,
    ],
    [
      'a rollout that is promoted from itself',
      { promoteFrom: 'web' },
      'promoteFrom',
      /cycle: apps\/web → apps\/web\. Remove promoteFrom/,
    ],
    [
      'a list of rollouts',
      { promoteFrom: ['web-staging'] },
      'promoteFrom',
      /cannot be a list\. Write the name of a rollout/,
    ],
    ['an unknown zone', night('Europe/Berlinn'), 'timeZone', /Use an IANA time zone/],
    ['an unknown default zone', night('${cluster.labels.tz:-Mars}'), 'timeZone', /Use an IANA time zone/],
    ['a malformed variable', night('${cluster.label.tz}'), 'timeZone', /does not open a valid variable/],
    ['a pin without a reason', pinned({ reason: undefined }), '- clusters', /reason is missing\. Say why/],
    ['a pin without clusters', pinned({ clusters: undefined }), '- reason', /Give either clusters or clusterSelector/],
    [
      'a pin of every cluster',
      pinned({ clusters: undefined, clusterSelector: {} }),
      'clusterSelector',
      /would pin every cluster/,
    ],
    ['a date that does not exist', pinned({ until: '2027-02-30' }), 'until', /Write a real date/],
    ['a hash that YAML reads as a number', pinned({ revision: 1234567 }), 'revision', /in quotes/],
    ["a revision's number", pinned({ revision: '4' }), 'revision', /Write the hash that "rollwave history" shows/],
  ])('%s', async (_, spec, field, message) => {
    const text = rollout(spec);
    const config = await load(repo({ ...staging(), [OWN]: text }));
    expect(lines(config)).toEqual([expect.stringMatching(message)]);
    expect([config.problems[0].file, text.split('\n')[config.problems[0].line - 1]]).toEqual([
      OWN,
      expect.stringContaining(field),
    ]);
    expect([...config.rollouts.keys()]).toEqual(['apps/web-staging']);
  });

  it.each([{ promoteFrom: 'web' }, { dependsOn: ['web'] }])('a cycle through %o', async (back) => {
    const config = await load(repo({ ...staging(back), [OWN]: rollout({ promoteFrom: 'web-staging' }) }));
    expect(config.problems).toMatchObject(
      [OWN, STAGING].map((file) => ({ file, cause: expect.stringContaining('in a cycle') })),
    );
  });
});
