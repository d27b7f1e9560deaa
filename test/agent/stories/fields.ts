// Each object on a cluster is what its manifest gives on an empty one, but for what controllers fill in.
import { base64, containerOf, type Define } from '../shop.ts';

export function fieldStories(story: Define) {
  story('what leaves Git leaves the cluster, in one write', async (shop, expect) => {
    const objects = (more: boolean) => {
      const extra = more ? { extra: 'yes' } : {};
      return [
        shop.namespace({ team: 'shop', ...(more && { 'pod-security.kubernetes.io/enforce': 'privileged' }) }),
        shop.web('v1', {
          env: more ? ['KEPT', 'EXTRA'] : ['KEPT'],
          metadata: { annotations: { kept: 'yes', ...extra } },
        }),
        shop.configMap('settings', { kept: 'yes', ...extra }),
        shop.object('v1', 'Secret', 'key', { stringData: { kept: 'yes', ...extra } }),
        shop.object(
          'v1',
          'ServiceAccount',
          'web',
          more ? { automountServiceAccountToken: false } : { imagePullSecrets: [{ name: 'pull' }] },
        ),
      ];
    };
    await shop.release(objects(true));
    await shop.release(objects(false));
    expect((await shop.rig.works('canary')).map(({ metadata }) => metadata.generation)).toEqual([2]);
    await shop.holds(async (get) => {
      const [namespace, web, settings, secret, account] = await Promise.all(objects(false).map(get));
      expect(Object.keys(namespace.metadata.labels).filter((key) => key.startsWith('pod-security'))).toEqual([]);
      expect(web.metadata.annotations).not.toHaveProperty('extra');
      expect(containerOf(web).env).toEqual([{ name: 'KEPT', value: '1' }]);
      expect([settings.data, secret.data]).toEqual([{ kept: 'yes' }, { kept: base64('yes') }]);
      expect([account.automountServiceAccountToken, account.imagePullSecrets]).toEqual([undefined, [{ name: 'pull' }]]);
    });
  });

  story('a rollback takes off the label and the variable that the failed release added', async (shop, expect) => {
    await shop.release([shop.web('v1')]);
    const labelled = shop.namespace({ 'pod-security.kubernetes.io/warn': 'restricted' });
    await shop.rollsBack([labelled, shop.web('v2-bad', { env: ['NEW'] })]);
    await shop.holds(async (get) => {
      expect(JSON.stringify((await get(labelled)).metadata.labels ?? {})).not.toContain('pod-security');
      expect(containerOf(await get(shop.web('')))).toMatchObject({ image: 'shop/web:v1' });
      expect(containerOf(await get(shop.web('')))).not.toHaveProperty('env');
    });
  });

  for (const missed of [['v2'], ['v2', 'v3']]) {
    story(
      `a label leaves a cluster that missed ${missed.join(' and ')}, though the next release replaces the spec`,
      async (shop, expect) => {
        shop.failureStrategy = undefined;
        const isSent = (tag: string) => async () =>
          JSON.stringify(await shop.rig.works('canary')).includes(`shop/web:${tag}`);
        const extra = { extra: 'yes' };
        await shop.release([shop.web('v1', { metadata: { labels: extra, annotations: extra } })]);
        await shop.rig.setOffline('canary', true);
        shop.deadline = '10s';
        for (const tag of missed) {
          await shop.ended(await shop.merge([shop.web(tag)]));
          await shop.rig.until('the work has it', isSent(tag));
        }
        shop.deadline = '2m';
        const last = await shop.merge([shop.web('last', { strategy: { type: 'Recreate' } })]);
        await shop.rig.until('the work has the last one', isSent('last'));
        await shop.rig.setOffline('canary', false);
        await shop.succeeds(last);
        await shop.holds(async (get) => {
          const { metadata, spec } = await get(shop.web(''));
          expect(spec.strategy).toEqual({ type: 'Recreate' });
          expect({ ...metadata.labels, ...metadata.annotations }).not.toHaveProperty('extra');
        });
      },
      { alone: true },
    );
  }

  story('a hand edit is undone, on an autoscaled Deployment too, and its replicas stay', async (shop, expect) => {
    const web = shop.web('v1', { replicas: 2, minReadySeconds: 1 });
    await shop.release([web, shop.autoscaler()]);
    expect((await shop.rig.canary.get(web)).spec.replicas).toBe(2);
    await shop.rig.canary.scale(web, 4);
    await shop.rig.canary.patch(web, { spec: { minReadySeconds: 2 } });
    await shop.rig.resync();
    expect((await shop.rig.canary.get(web)).spec).toMatchObject({ minReadySeconds: 1, replicas: 4 });
  });

  story('an autoscaler arrives and leaves without a dip, and then the count in Git applies', async (shop, expect) => {
    const counts = async (from: number) => [...new Set(versions.slice(from).map(({ spec }) => spec.replicas))];
    await shop.release([shop.web('v1', { replicas: 3, env: ['OLD'] })]);
    const versions = await shop.rig.canary.record(shop.web(''));
    await shop.release([shop.web('v2', { env: ['OLD'] }), shop.autoscaler()]);
    await shop.rig.resync();
    expect(await counts(0)).toEqual([3]);

    await shop.onBoth((cluster) => cluster.scale(shop.web(''), 5));
    await shop.release([shop.web('v3', { replicas: 2 }), shop.autoscaler()]);
    expect(await counts(0)).toEqual([3, 5]);
    await shop.holds(async (get) => expect(containerOf(await get(shop.web('')))).not.toHaveProperty('env'));

    await shop.release([shop.web('v4', { replicas: 2 })]);
    await shop.holds(async (get) => {
      expect([(await get(shop.web(''))).spec.replicas, await get(shop.autoscaler())]).toEqual([2, undefined]);
    });
  });

  story('a workload that loses its autoscaler and has no count goes to one replica', async (shop, expect) => {
    await shop.release([shop.web('v1'), shop.autoscaler()]);
    await shop.onBoth((cluster) => cluster.scale(shop.web(''), 3));
    await shop.release([shop.web('v1')]);
    await shop.holds(async (get) => expect((await get(shop.web(''))).spec.replicas).toBe(1));
  });

  story("Git's count applies once an autoscaler in a later step has left", async (shop, expect) => {
    const app = [shop.namespace(), shop.web('v1', { replicas: 2 })];
    await shop.succeeds(shop.mergeSteps({ app, scaling: [shop.autoscaler(), shop.configMap('other')] }));
    await shop.onBoth((cluster) => cluster.scale(shop.web(''), 4));
    const commit = await shop.mergeSteps({ app, scaling: [shop.configMap('other')] });
    await shop.rig.until('the count applies', async () => (await shop.rig.canary.get(app[1])).spec.replicas === 2);
    expect(await shop.rig.canary.get(shop.autoscaler())).toBeUndefined();
    await shop.succeeds(commit);
  });

  story('a rollback brings back both the image and the autoscaler', async (shop, expect) => {
    await shop.release([shop.web('v1', { replicas: 2 }), shop.autoscaler()]);
    const versions = await shop.rig.canary.record(shop.web(''));
    await shop.rollsBack([shop.web('v2-bad', { replicas: 3 })]);
    await shop.holds(async (get) => {
      expect(containerOf(await get(shop.web(''))).image).toBe('shop/web:v1');
      expect(await get(shop.autoscaler())).toBeDefined();
    });
    expect(versions.map(({ spec }) => spec.replicas)).not.toContain(1);
  });

  story("a controller's certificate and CA outlast a resync and a release", async (shop, expect) => {
    const empty = shop.object('v1', 'Secret', 'empty');
    const tls = shop.object('v1', 'Secret', 'tls', {
      type: 'kubernetes.io/tls',
      data: { 'tls.crt': '', 'tls.key': '' },
    });
    const webhook = shop.webhook({ caBundle: 'Cg==' });
    await shop.release([empty, tls, webhook, shop.web('v1')]);
    const data = { 'tls.crt': base64('certificate'), 'tls.key': base64('key') };
    await shop.onBoth(async (cluster) => {
      for (const secret of [empty, tls]) await cluster.patch(secret, { data }, 'injector');
      const [live] = (await cluster.get(webhook)).webhooks;
      const webhooks = [{ ...live, clientConfig: { ...live.clientConfig, caBundle: base64('ca') } }];
      await cluster.patch(webhook, { webhooks }, 'injector');
    });
    const labelled = (object: typeof tls) => ({ ...object, metadata: { ...object.metadata, labels: { v: '2' } } });
    await shop.release([...[empty, tls, webhook].map(labelled), shop.web('v2')]);
    await shop.holds(async (get) => {
      for (const secret of [empty, tls])
        expect(await get(secret)).toMatchObject({ data, metadata: { labels: { v: '2' } } });
      expect((await get(webhook)).webhooks[0].clientConfig.caBundle).toBe(base64('ca'));
    });
  });

  story('empty keys that nobody has filled outlast a release', async (shop, expect) => {
    const data = { 'tls.crt': '', 'tls.key': '' };
    const secret = (v: string) =>
      shop.object('v1', 'Secret', 'tls', { metadata: { labels: { v } }, type: 'kubernetes.io/tls', data });
    await shop.release([secret('1')]);
    await shop.release([secret('2')]);
    await shop.holds(async (get) => expect(await get(secret(''))).toMatchObject(secret('2')));
  });

  story("a CA in Git stays beside an empty Secret that is not its server's", async (shop, expect) => {
    const pod = { volumes: [{ name: 'extra', secret: { secretName: 'extra' } }] };
    const webhook = shop.webhook({ caBundle: base64('ca') });
    const others = [shop.object('v1', 'Secret', 'extra'), shop.web('v1', { name: 'worker', pod })];
    await shop.release([webhook, shop.service(), shop.web('v1'), ...others]);
    await shop.holds(async (get) => expect((await get(webhook)).webhooks[0].clientConfig.caBundle).toBe(base64('ca')));
  });

  story('an override and a variable reach a Secret, an autoscaled count and the health rules', async (shop, expect) => {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: It is a cluster variable.
    const secret = shop.object('v1', 'Secret', 'key', { stringData: { cluster: '${cluster.name}' } });
    const patches = [
      { target: { kind: 'Deployment', name: 'web' }, patch: { spec: { replicas: 3, minReadySeconds: 1 } } },
    ];
    const overrides = [{ clusterSelector: { matchLabels: { group: 'production' } }, patches }];
    await shop.release([secret, shop.web('v1'), shop.autoscaler()], { substitute: true, overrides });
    const { canary, production } = shop.rig;
    expect((await production.get(shop.web(''))).spec).toMatchObject({ replicas: 3, minReadySeconds: 1 });
    await production.scale(shop.web(''), 4);
    await shop.rig.resync();
    expect((await production.get(shop.web(''))).spec.replicas).toBe(4);
    expect((await canary.get(secret)).data).toEqual({ cluster: base64('canary') });
  });
}
