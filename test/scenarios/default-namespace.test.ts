import { describe, expect, it } from 'vitest';
import { binding, policy, policySet, template, withoutNamespace } from '../config/policies.ts';
import { all, asFiles, placement } from '../support/config-files.ts';
import { Story } from '../support/story.ts';

const setOf = (spec = {}) => policySet('web', ['first'], { rolloutStrategy: all(), ...spec });
const NAMED = { 'rollouts/placement.json': placement(['prod']), ...policy('first'), ...setOf(), ...binding('web') };
const FILES = withoutNamespace(NAMED);

async function merged(namespace, files = FILES) {
  const story = new Story({ groups: { prod: ['a', 'b'] }, strategy: {}, tuning: { namespace } });
  await story.merge(files);
  await story.wait('2m');
  return story;
}

const works = (story) => story.hub.list('ManifestWork').map(({ metadata }) => `${metadata.namespace}:${metadata.name}`);
const DELIVERED = ['a:apps.web.first', 'b:apps.web.first'];

describe('policies that name no namespace', () => {
  it('roll out once the setting is there, with no further merge', async () => {
    const story = await merged(undefined);
    expect(works(story)).toEqual([]);
    story.tuning.namespace = 'apps';
    await story.wait('3m');
    expect(works(story)).toEqual(DELIVERED);
  });

  it.each([['other'], [undefined]])('stay as they are when the setting becomes %s', async (namespace) => {
    const story = await merged('apps');
    story.writes = [];
    story.tuning.namespace = namespace;
    await story.wait('3m');
    await story.merge({ 'README.md': 'Unrelated' });
    await story.wait('15m');
    const { index } = await story.clock.run(story.portsFor({ name: 'test', killed: false }).store.readIndex());
    expect(index.result).toMatchObject({ removed: [], changed: [], kept: [{ rollout: 'apps/web' }] });
    expect(Object.keys(index.placements)).toEqual(['apps/stores']);
    expect([story.writes, works(story)]).toEqual([[], DELIVERED]);

    story.tuning.namespace = 'apps';
    await story.merge(withoutNamespace(policy('first', { remediationAction: 'enforce' })));
    await story.wait('3m');
    expect(story.checks()).toMatchObject({ run: 'success' });
  });

  it.each([['apps'], [undefined]])(
    'are recovered from an earlier commit, with the setting at %s',
    async (namespace) => {
      const story = await merged('apps');
      const { revision } = await story.run();
      story.tuning.namespace = namespace;
      const files = asFiles({ ...NAMED, ...policy('first', { remediationAction: 'enforce' }) });
      story.github.merge({ files, author: 'developer' });
      story.restoreTable(new Story({ groups: {}, strategy: {} }).table.dump());
      expect(await story.recoverTable()).toMatchObject([{ rollout: 'apps/web', outcome: 'recovered' }]);
      expect((await story.view('apps/web')).stable).toBe(revision);
    },
  );

  it("get each cluster's own values, after the agent's role", async () => {
    const message = { customMessage: { compliant: `\${cluster.name}: {{ .DefaultMessage }}` } };
    const story = await merged('apps', {
      ...FILES,
      ...policy('first', { 'policy-templates': [template('first', message)] }),
      ...setOf({ substitute: true, grantAgent: true }),
    });
    const manifests = story.hub.list('ManifestWork', 'b').flatMap(({ spec }) => spec.workload.manifests);
    expect(manifests.map(({ kind, spec }) => spec?.customMessage.compliant ?? kind).sort()).toEqual([
      'ClusterRole',
      'b: {{ .DefaultMessage }}',
    ]);
    expect(story.checks()).toMatchObject({ run: 'success' });
  });
});
