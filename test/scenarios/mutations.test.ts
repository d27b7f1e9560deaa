// A plugin gives each cluster its own database address. The objects that end up on the clusters are the verdict.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import type { Loose } from '../agent/rig.ts';
import { sandboxRig, TWO_CLUSTERS } from '../agent/sandbox-rig.ts';
import { containerOf, MANIFESTS, reasonsOf, Shop } from '../agent/shop.ts';
import { ExtendedStory, never } from '../plugins/extended-story.ts';
import { adding, asGoWrites, filledIn, withManifests } from '../plugins/mutations.ts';
import { tagOf } from '../support/config-files.ts';
import { FILES, type Setting } from '../support/story.ts';

/** The plugin's answers change with `prefix`, so an address shows whether it was restored or asked for again. */
class PluginShop extends Shop {
  readonly story: ExtendedStory;
  prefix = 'db';
  also: (work: Loose) => Loose = (work) => work;

  constructor(setting: Setting = TWO_CLUSTERS) {
    const story = new ExtendedStory(setting);
    super(sandboxRig(story));
    this.story = story;
    this.plugin = 'smoke';
    story.plugin.mutate = (work, { cluster }) => asGoWrites(filledIn(this.also(work), `${this.prefix}.${cluster}`));
  }

  db(tag: string) {
    return this.configMap('db', { endpoint: 'PLACEHOLDER', tag });
  }

  app(tag: string) {
    return [this.db(tag), this.web(tag)];
  }

  /** Leaves this release on the canary, whose run then waits. */
  async onCanary(merge: Promise<string>) {
    this.story.behave('canary', 'progressing');
    const commit = await merge;
    await this.rig.wait(20_000);
    return commit;
  }

  async abort() {
    this.story.calls = [];
    await this.rig.command('web', 'abort');
    this.story.behave('canary', 'healthy');
  }

  /** The address and the tag that each cluster has. */
  databases() {
    return this.onBoth(async (cluster) => Object.values((await cluster.get(this.db('')))?.data ?? {}).join(' '));
  }

  async loseTable() {
    this.story.restoreTable([]);
    await this.rig.wait(120_000);
    await this.story.recoverTable();
  }

  storedMutations() {
    const items = this.story.table.dump().filter(({ pk, sk }) => pk.startsWith('revisions#') && sk.includes('#'));
    return items.map(({ sk }) => sk.split('#')[1]).sort();
  }
}

const AS_BEFORE = ['db.canary v1', 'db.production v1'];

async function onV1() {
  const shop = new PluginShop();
  await shop.release(shop.app('v1'));
  expect(await shop.databases()).toEqual(AS_BEFORE);
  shop.prefix = 'new';
  return shop;
}

describe('a rollback restores the mutation that a cluster had', () => {
  const troubles: Record<string, (story: ExtendedStory) => unknown> = {
    'answers otherwise': () => {},
    'is slow': (story) => Object.assign(story.plugin, { mutate: never }),
    'is down': (story) => Object.assign(story, { outage: 'refuses' }),
    'is unregistered, after a crash': (story) => Object.assign(story, { registered: false }).crash(),
  };

  it.each(Object.entries(troubles))('when the plugin %s', async (_, trouble) => {
    const shop = await onV1();
    const commit = await shop.onCanary(shop.merge(shop.app('v2')));
    expect(await shop.databases()).toEqual(['new.canary v2', 'db.production v1']);
    trouble(shop.story);
    await shop.abort();
    await shop.succeeds(commit, 'rollback');
    expect(await shop.databases()).toEqual(AS_BEFORE);
    expect(shop.story.called(/Mutate/)).toEqual([]);
  });

  it.each([undefined, 'passes'])('when the failed merge made the plugin %s, and again after drift', async (plugin) => {
    const shop = await onV1();
    shop.plugin = plugin;
    await shop.rollsBack(shop.app('bad'));
    expect(await shop.databases()).toEqual(AS_BEFORE);
    shop.story.hub.delete('ManifestWork', 'canary', 'apps.web');
    await shop.story.wait('12m');
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('and gives one to a cluster that joined during a release which removed the plugin', async () => {
    const shop = await onV1();
    shop.plugin = undefined;
    const commit = await shop.onCanary(shop.merge(shop.app('v2')));
    shop.story.join('late', 'production');
    await shop.rig.wait(30_000);
    await shop.abort();
    await shop.succeeds(commit, 'rollback');
    await shop.story.wait('2m');
    expect(JSON.stringify(shop.story.work('late')?.spec)).toContain('new.late');
  });

  it('which is none, when the failed merge added the plugin', async () => {
    const shop = new PluginShop();
    shop.plugin = undefined;
    await shop.release(shop.app('v1'));
    shop.plugin = 'smoke';
    shop.also = (work) => ({ ...work, metadata: { labels: { stamped: 'yes' } } });
    const commit = await shop.onCanary(shop.merge(shop.app('v2')));
    expect(shop.story.work('canary')?.metadata.labels).toHaveProperty('stamped');
    await shop.abort();
    await shop.succeeds(commit, 'rollback');
    expect(await shop.databases()).toEqual(['PLACEHOLDER v1', 'PLACEHOLDER v1']);
    expect(shop.story.work('canary')?.metadata.labels).not.toHaveProperty('stamped');
  });

  it('in a step that an earlier revision left alone, and the failed release deleted', async () => {
    const shop = new PluginShop();
    const steps = (tag: string) => ({ app: [shop.namespace(), shop.web(tag)], db: [shop.db('v1')] });
    await shop.succeeds(shop.mergeSteps(steps('v1')));
    shop.prefix = 'new';
    await shop.succeeds(shop.mergeSteps(steps('v2')));
    shop.story.hub.delete('ManifestWork', 'canary', 'apps.web.db');
    shop.story.plugin.rollout = { validate: () => ({ result: 'inProgress' }) };
    const commit = await shop.mergeSteps({ app: steps('v3').app });
    await shop.rig.wait(30_000);
    expect(await shop.databases()).toEqual(['', 'db.production v1']);
    shop.story.outage = 'refuses';
    await shop.abort();
    await shop.succeeds(commit, 'rollback');
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('in a step to which a later release gave the same spec and another mutation', async () => {
    const shop = new PluginShop();
    const steps = (db: string, app: string) => ({ db: [shop.namespace(), shop.db(db)], app: [shop.web(app)] });
    await shop.succeeds(shop.mergeSteps(steps('v1', 'v1')));
    shop.prefix = 'new';
    await shop.onCanary(shop.mergeSteps(steps('v2', 'v1')));
    const commit = await shop.onCanary(shop.mergeSteps(steps('v1', 'v3')));
    expect(await shop.databases()).toEqual(['new.canary v1', 'db.production v1']);
    await shop.abort();
    await shop.succeeds(commit, 'rollback');
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('on an offline cluster, whose interim writes go on after a revert has followed it', async () => {
    const shop = await onV1();
    const commit = await shop.onCanary(shop.merge([...shop.app('v2'), shop.claim(), shop.webhook()]));
    await shop.rig.setOffline('canary', true);
    shop.story.outage = 'refuses';
    await shop.abort();
    await shop.ended(commit);
    await shop.merge(shop.app('v1'));
    await shop.story.wait('40m');
    const phase = () => shop.story.work('canary')?.metadata.annotations?.['rollwave.dev/phase'];
    expect(phase()).toBeTruthy();
    await shop.rig.setOffline('canary', false);
    await shop.story.wait('15m');
    expect([phase(), ...(await shop.databases())]).toEqual(['', ...AS_BEFORE]);
  });

  it('after a withdrawal has deleted the work', async () => {
    const shop = await onV1();
    await shop.rig.canary.patch(shop.web(''), { metadata: { finalizers: ['example.com/slow'] } });
    await shop.rig.merge({ [FILES.rollout]: null, [MANIFESTS]: null });
    const gate = await shop.rig.until('it asks', async () => (await shop.rig.view('web'))?.gates[0]);
    await shop.rig.command('web', 'approve', gate.id);
    await shop.rig.until('the work is being deleted', () => shop.story.work('canary')?.metadata.deletionTimestamp);
    shop.story.outage = 'refuses';
    await shop.abort();
    await shop.rig.canary.patch(shop.web(''), { metadata: { finalizers: null } });
    await shop.story.wait('5m');
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('as does a revert in Git, once the plugin has left the rollout', async () => {
    const shop = await onV1();
    shop.failureStrategy = undefined;
    expect(await shop.ended(await shop.merge(shop.app('bad')))).toMatchObject({ phase: 'halted' });
    shop.plugin = undefined;
    shop.story.registered = false;
    await shop.release(shop.app('v1'));
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('from the hub, after the table was lost', async () => {
    const shop = await onV1();
    await shop.loseTable();
    expect(shop.storedMutations()).toEqual([]);
    shop.plugin = undefined;
    await shop.rollsBack(shop.app('bad'));
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });
});

describe('where the stable mutation is not known', () => {
  async function holdsUntilThePluginAnswers(shop: PluginShop, commit?: string) {
    const before = await shop.databases();
    shop.story.outage = 'refuses';
    await shop.abort();
    await (commit ? shop.ended(commit) : shop.story.wait('3m'));
    const run = await shop.story.run();
    expect(run).toMatchObject({ kind: 'rollback', phase: 'completed', status: 'Failed' });
    expect(reasonsOf(run)).toMatch(/keeps what it has.*Make plugin smoke answer.*Plugin smoke is down/);
    await shop.story.wait('30m');
    expect(await shop.databases()).toEqual(before);
    shop.story.outage = undefined;
    await shop.story.wait('15m');
    expect(await shop.story.run()).toMatchObject({ kind: 'rollback', status: 'Succeeded' });
  }

  it('a table that was lost in the middle of the run holds the cluster, even if the plugin has left Git', async () => {
    const shop = await onV1();
    shop.plugin = undefined;
    await shop.onCanary(shop.merge(shop.app('v2')));
    await shop.loseTable();
    await holdsUntilThePluginAnswers(shop);
    expect(await shop.databases()).toEqual(['new.canary v1', 'db.production v1']);
  });

  it('labels that have changed what stable renders to hold the cluster', async () => {
    const shop = new PluginShop();
    // biome-ignore lint/suspicious/noTemplateCurlyInString: This is one of Rollwave's variables.
    const app = (tag: string) => [shop.db('${cluster.labels.zone:-nowhere}'), shop.web(tag)];
    await shop.release(app('v1'), { substitute: true });
    const commit = await shop.onCanary(shop.merge(app('v2'), { substitute: true }));
    shop.story.hub.setLabels('canary', { 'in-stores': 'yes', group: 'canary', zone: 'east' });
    await holdsUntilThePluginAnswers(shop, commit);
    expect(await shop.databases()).toEqual(['db.canary east', 'db.production nowhere']);
    expect(containerOf(await shop.rig.canary.get(shop.web(''))).image).toBe('shop/web:v1');
  });

  it('an answer that the hub refuses is asked for again', async () => {
    const shop = await onV1();
    await shop.onCanary(shop.merge(shop.app('v2')));
    await shop.loseTable();
    shop.also = (work) => adding(work, shop.configMap('large', { text: 'x'.repeat(600_000) }));
    await shop.abort();
    await shop.story.wait('3m');
    expect(await shop.story.run()).toMatchObject({ kind: 'rollback', status: 'Failed' });
    expect(await shop.databases()).toEqual(['new.canary v2', 'db.production v1']);
    shop.also = (work) => work;
    await shop.story.wait('15m');
    expect(await shop.databases()).toEqual(['new.canary v1', 'db.production v1']);
  });

  it('a fix still rolls out', async () => {
    const shop = await onV1();
    await shop.onCanary(shop.merge(shop.app('v2')));
    await shop.loseTable();
    shop.story.outage = 'refuses';
    await shop.abort();
    shop.plugin = undefined;
    await shop.release(shop.app('v3'));
    expect(await shop.databases()).toEqual(['PLACEHOLDER v3', 'PLACEHOLDER v3']);
  });

  // Commit 394ca53 wrote this fixture: v1 is stable and on production, and the canary waits for the plugin with v2.
  describe('because the first release made it', () => {
    function upgraded() {
      const saved = JSON.parse(readFileSync(new URL('../fixtures/format-1/mutated.json', import.meta.url), 'utf8'));
      const shop = new PluginShop({ groups: {}, strategy: {}, saved });
      for (const files of saved.merges) shop.story.github.merge({ files });
      shop.prefix = 'new';
      return shop;
    }

    it('a cluster that had lost its stable work before the upgrade is held', async () => {
      const shop = upgraded();
      shop.story.plugin.rollout = { validate: () => ({ result: 'inProgress' }) };
      await shop.story.wait('2m');
      shop.story.outage = 'refuses';
      await shop.abort();
      await shop.story.wait('30m');
      const { events } = await shop.story.view('apps/web');
      expect(events.find(({ type }) => type === 'rolledBack')?.message).toContain('Restored 0 of 1 cluster');
      expect(await shop.databases()).toEqual(['db.canary v2', 'db.production v1']);
      shop.story.outage = undefined;
      await shop.story.wait('15m');
      expect(await shop.databases()).toEqual(['new.canary v1', 'db.production v1']);
    });

    it('a stable work is taken from the hub before it is overwritten, even if the plugin has left Git', async () => {
      const shop = upgraded();
      await shop.story.wait('5m');
      expect(await shop.databases()).toEqual(['db.canary v2', 'new.production v2']);
      shop.plugin = undefined;
      const old = ['deployment', 'db', 'a-namespace'].map((name) => [`rollouts/web/manifests/${name}.json`, null]);
      await shop.succeeds(shop.rig.merge({ ...shop.files(shop.app('bad')), ...Object.fromEntries(old) }), 'rollback');
      expect(await shop.databases()).toEqual(['db.canary v2', 'new.production v2']);
    });
  });
});

describe('what a mutation adds', () => {
  it('is judged, and a rollback removes it but keeps its data', async () => {
    const shop = await onV1();
    const sidecar = shop.web('bad', { name: 'sidecar' });
    shop.also = (work) => adding(work, sidecar, shop.claim());
    const versions = await shop.rig.production.record(sidecar);
    expect(await shop.rollsBack([shop.db('v2')])).toContain('Deployment shop/sidecar');
    expect([await shop.rig.canary.get(sidecar), versions]).toEqual([undefined, []]);
    expect(await shop.rig.canary.get(shop.claim())).toBeDefined();
    expect(await shop.databases()).toEqual(AS_BEFORE);
  });

  it('is asked for again by an abort and a retry, after it has halted the run', async () => {
    const shop = await onV1();
    shop.failureStrategy = undefined;
    shop.also = (work) => adding(work, shop.web('bad', { name: 'sidecar' }));
    expect(await shop.ended(await shop.merge(shop.app('v2')))).toMatchObject({ phase: 'halted' });
    shop.also = (work) => work;
    await shop.abort();
    await shop.story.wait('3m');
    await shop.rig.command('web', 'retry');
    await shop.story.wait('5m');
    expect(await shop.story.run()).toMatchObject({ kind: 'rollout', status: 'Succeeded' });
    expect(await shop.databases()).toEqual(['new.canary v2', 'new.production v2']);
  });

  it('may be an autoscaler, whose count then stays, and all the interim writes share one answer', async () => {
    const shop = new PluginShop();
    shop.also = (work) => adding(work, shop.autoscaler());
    await shop.release([shop.web('v1', { replicas: 3 })]);
    expect(shop.story.writes.filter((write) => write.startsWith('canary')).length).toBeGreaterThan(1);
    expect(shop.story.called(/Mutate/)).toEqual(['MutateManifestWork canary', 'MutateManifestWork production']);
    await shop.holds(async (get) => expect((await get(shop.web(''))).spec.replicas).toBe(3));
    await shop.onBoth((cluster) => cluster.scale(shop.web(''), 7));
    await shop.release([shop.web('v2', { replicas: 3 })]);
    await shop.holds(async (get) => expect((await get(shop.web(''))).spec.replicas).toBe(7));
  });

  it('may be a Job, which a rollback does not run again', async () => {
    const shop = new PluginShop();
    const job = shop.job('register');
    shop.also = (work) => adding(work, job);
    await shop.release(shop.app('v1'));
    await shop.rig.canary.delete(job);
    shop.also = (work) => (tagOf(work) === 'bad' ? work : adding(work, job));
    const versions = await shop.rig.canary.record(job);
    await shop.rollsBack(shop.app('bad'));
    expect(versions).toEqual([]);
  });

  it('may replace a workload, whose rule then holds nothing up', async () => {
    const shop = new PluginShop();
    const renamed = (one: Loose) =>
      one.kind === 'Deployment' ? { ...one, metadata: shop.web('', { name: 'own' }).metadata } : one;
    shop.also = (work) => withManifests(work, (manifests) => manifests.map(renamed));
    await shop.release(shop.app('v1'));
    expect(await shop.rig.canary.get(shop.web(''))).toBeUndefined();
    expect(await shop.rollsBack(shop.app('bad'))).toContain('Deployment shop/own');
  });

  it('holds the run if it is invalid, until the plugin is corrected', async () => {
    const shop = await onV1();
    shop.also = (work) => adding(work, { apiVersion: 'v1', kind: 'Secret', metadata: {} });
    const commit = await shop.merge(shop.app('v2'));
    await shop.story.wait('5m');
    expect(reasonsOf(await shop.story.run())).toContain(
      'Plugin smoke returned an invalid ManifestWork apps.web: spec.workload.manifests[3].metadata.name is missing',
    );
    expect(await shop.databases()).toEqual(AS_BEFORE);
    shop.also = (work) => work;
    await shop.succeeds(commit);
  });
});

describe('the table', () => {
  it('keeps the mutations of stable alone, and none for a cluster that has left', async () => {
    const shop = await onV1();
    await shop.release(shop.app('v2'));
    await shop.rollsBack(shop.app('bad'));
    await shop.story.wait('35m');
    expect(shop.storedMutations()).toEqual(['canary', 'production']);
    shop.story.leave('production');
    await shop.story.wait('35m');
    expect(shop.storedMutations()).toEqual(['canary']);
  });

  it('has the mutation before the hub has the work, and no mark or view has its values', async () => {
    const shop = new PluginShop();
    const stored: boolean[] = [];
    shop.story.hub.onWrite(({ kind, verb, namespace }) => {
      if (kind === 'ManifestWork' && verb === 'create') stored.push(shop.storedMutations().includes(namespace));
    });
    await shop.release(shop.app('v1'));
    await shop.rollsBack(shop.app('bad'));
    expect(stored).toEqual([true, true]);
    const shown = [shop.story.work('canary')?.metadata, await shop.rig.view('web'), shop.story.check('run')];
    expect(JSON.stringify(shown)).not.toContain('db.canary');
  });

  it.each([undefined, 'smoke'])('is not used for mutations where nothing mutates (plugin: %s)', async (plugin) => {
    const shop = new PluginShop();
    shop.plugin = plugin;
    shop.story.plugin.mutate = undefined;
    const { table } = shop.story;
    const { get } = table;
    const reads: string[] = [];
    table.get = (key) => {
      if (key.pk.startsWith('revisions#') && key.sk.includes('#')) reads.push(key.sk);
      return get(key);
    };
    await shop.release(shop.app('v1'));
    await shop.rollsBack(shop.app('bad'));
    expect([reads, shop.storedMutations()]).toEqual([[], []]);
    expect(JSON.stringify(shop.story.work('canary')?.metadata)).not.toContain('mutation');
  });
});

it('a cluster that is carried over keeps its mutation, which a later rollback restores without the plugin', async () => {
  const shop = await onV1();
  const patches = [{ target: { kind: 'Deployment', name: 'web' }, patch: { spec: { replicas: 3 } } }];
  const fix = { overrides: [{ clusterSelector: { matchLabels: { group: 'production' } }, patches }] };
  await shop.release(shop.app('v1'), fix);
  await shop.rig.wait(3_600_000);
  expect(await shop.databases()).toEqual(['db.canary v1', 'new.production v1']);
  await shop.onCanary(shop.merge(shop.app('v2'), fix));
  shop.story.outage = 'refuses';
  await shop.abort();
  await shop.rig.wait(60_000);
  expect(await shop.databases()).toEqual(['db.canary v1', 'new.production v1']);
});
