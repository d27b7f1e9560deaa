import { describe, expect, it } from 'vitest';
import type { ClusterMutations } from '../../src/core/model/mutation.ts';
import { createHub } from '../../src/hub/hub.ts';
import type { HubRequest, Transport } from '../../src/hub/kube/transport.ts';
import { OFFLINE_TAINT } from '../../src/hub/works/resources.ts';
import type { Hub, Mutations, RevisionWrite } from '../../src/ports/hub.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { agentStatus } from '../../src/sandbox/hub/agent-status.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import type { HubAdmin } from '../real/servers/kube-admin.ts';
import { evenGroups, seedFleet } from '../real/servers/kube-fleet.ts';
import { openRollout, quietLog, revisionOf, stepsOf } from './rollout.ts';

const [v1, v2, v3] = [revisionOf('v1'), revisionOf('v2'), revisionOf('v3')];
const timeAdded = '2027-01-01T00:00:00Z';
const DONE = { kind: 'done' };
const STALE = { kind: 'stale' };
const refusal = (reason: RegExp) => ({ kind: 'refused', reason: expect.stringMatching(reason) });

async function surveyed(hub: Hub) {
  const marks = [];
  for await (const page of hub.surveyWorks()) marks.push(...page.marks);
  return marks;
}

/** What every hub must do, stand-in or real. Neither runs agents or a placement controller here. */
export function hubContract(server: () => { transport: Transport; admin: HubAdmin }) {
  let fleets = 0;

  async function fleet(size = 2, name = 'web') {
    const { transport, admin } = server();
    const namespace = `contract${++fleets}`;
    const groups = evenGroups(namespace, size, 2);
    await seedFleet(admin, { namespace, placement: 'fleet', groups });
    const sent: string[] = [];
    const request = (it: HubRequest) => {
      sent.push(it.method);
      return transport.request(it);
    };
    const hub = createHub({ transport: { ...transport, request }, clock: systemClock, log: quietLog });
    const rollout = openRollout(hub, namespace, name);
    await rollout.target.refresh();
    sent.length = 0;
    const clusters = groups.flatMap((group) => group.clusters);
    const [cluster] = clusters;
    const workName = `${namespace}.${name}`;
    return {
      ...rollout,
      ...{ hub, admin, namespace, groups, clusters, cluster, workName, sent },
      work: async () => admin.get('ManifestWork', cluster, workName),
      edit: async (change: (work: StoredObject) => unknown) => admin.edit('ManifestWork', cluster, workName, change),
      delivery: () => rollout.view().deliveries.get(cluster),
      /** Another worker, which watches nothing and so knows only its own writes. */
      rival: () => openRollout(hub, namespace, name),
    };
  }

  describe('writing', () => {
    it('creates and updates in one request each, and shows it at once', async () => {
      const f = await fleet();
      expect(await f.write(f.cluster, [1, 1], v1)).toEqual(DONE);
      expect(await f.write(f.cluster, [1, 2], v2)).toEqual(DONE);
      expect(f.delivery()).toMatchObject({
        revision: 'v2',
        sequence: [1, 2],
        edited: false,
        health: { code: 'AwaitingAgent' },
      });
      expect(await f.write(f.cluster, [1, 2], v2)).toEqual(DONE);
      expect(f.sent).toEqual(['POST', 'PATCH']);
      expect((await f.work())?.spec).toMatchObject(v2.content.parts[0].spec);
    });

    it('keeps generation and health when only the sequence rises, and drops health with a new revision', async () => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      await f.edit((work) => Object.assign(work, { status: agentStatus(work, 'healthy', 0) }));
      await f.until(() => f.delivery()?.health.state === 'healthy');
      await f.write(f.cluster, [2, 1], v1);
      expect(f.delivery()).toMatchObject({ sequence: [2, 1], edited: false, health: { state: 'healthy' } });
      expect((await f.work())?.metadata.generation).toBe(1);
      await f.write(f.cluster, [2, 2], v2);
      expect(f.delivery()?.health.state).toBe('progressing');
    });

    it('stops an older worker from creating, updating or deleting over a newer one', async () => {
      const f = await fleet();
      const [updater, deleter] = [f.rival(), f.rival()];
      await updater.write(f.cluster, [1, 1], v1);
      await deleter.write(f.cluster, [1, 1], v1);
      await f.write(f.cluster, [2, 1], v1);
      expect(await updater.write(f.cluster, [1, 2], v3)).toEqual(STALE);
      expect(await deleter.remove(f.cluster, [1, 3])).toEqual(STALE);
      expect(await f.rival().write(f.cluster, [1, 4], v3)).toEqual(STALE);
      expect((await f.work())?.metadata.labels).toMatchObject({ 'rollwave.dev/revision': 'v1' });
    });

    it('sends nothing once the lease says no', async () => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      expect(await f.write(f.cluster, [1, 2], v2, () => false)).toEqual(STALE);
      expect(await f.remove(f.cluster, [1, 2], () => false)).toEqual(STALE);
      expect(f.sent).toEqual(['POST']);
    });

    it("restores an edited spec, and keeps others' labels, annotations and finalizers", async () => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      await f.edit((work) => {
        work.spec = v3.content.parts[0].spec;
        work.metadata.finalizers = ['example.com/hold'];
        work.metadata.labels = { ...work.metadata.labels, team: 'shop' };
        work.metadata.annotations = { ...work.metadata.annotations, note: 'kept' };
      });
      await f.until(() => f.delivery()?.edited);
      expect(await surveyed(f.hub)).toContainEqual({
        rollout: `${f.namespace}/web`,
        cluster: f.cluster,
        sequence: [1, 1],
        disturbed: true,
        varies: false,
        version: expect.stringMatching(/^\d+$/),
      });
      expect(await f.write(f.cluster, [1, 1], v1)).toEqual(DONE);
      expect(f.delivery()?.edited).toBe(false);
      const metadata = { finalizers: ['example.com/hold'], labels: { team: 'shop' }, annotations: { note: 'kept' } };
      expect(await f.work()).toMatchObject({ metadata, spec: v1.content.parts[0].spec });
    });

    it('does not take a new revision with the same spec for an edit', async () => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      expect(await f.write(f.cluster, [1, 2], { ...v1, hash: 'twin' })).toEqual(DONE);
      expect(f.delivery()).toMatchObject({ revision: 'twin', edited: false });
    });

    it.each(['labels', 'annotations'] as const)('restores a work that lost its %s', async (marks) => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      await f.edit((work) => Object.assign(work.metadata, { [marks]: undefined }));
      await f.until(() => f.delivery()?.edited !== false);
      expect(await f.write(f.cluster, [1, 1], v1)).toEqual(DONE);
      expect(f.delivery()).toMatchObject({ revision: 'v1', sequence: [1, 1], edited: false });
    });

    it('recreates a work that was deleted behind its back', async () => {
      const f = await fleet();
      const blind = f.rival();
      await blind.write(f.cluster, [1, 1], v1);
      await f.admin.delete('ManifestWork', f.cluster, f.workName);
      expect(await blind.write(f.cluster, [1, 2], v2)).toEqual(DONE);
      expect((await f.work())?.spec).toMatchObject(v2.content.parts[0].spec);
    });

    it('never touches a work of the same name that is not its own', async () => {
      const f = await fleet();
      await f.admin.create({
        kind: 'ManifestWork',
        metadata: { namespace: f.cluster, name: f.workName },
        spec: v1.content.parts[0].spec,
      });
      const before = await f.work();
      expect(await f.write(f.cluster, [1, 1], v2)).toEqual(refusal(/is not Rollwave's/));
      expect(await f.remove(f.cluster, [1, 2])).toEqual(DONE);
      expect(await f.work()).toEqual(before);
    });

    it('reports an unknown field without quoting the work, and a missing namespace', async () => {
      const f = await fleet();
      const typo = revisionOf('v2', { deleteOptions: {} });
      expect(await f.write(f.cluster, [1, 1], typo)).toEqual(refusal(/unknown field "spec.deleteOptions"/));
      await f.write(f.cluster, [1, 1], v1);
      expect(await f.write(f.cluster, [1, 2], typo)).toEqual(refusal(/^[^{]*unknown field "spec.deleteOptions"$/));
      expect(await f.write('nowhere', [1, 3], v1)).toEqual(refusal(/no namespace nowhere/));
    });

    it('delivers a 70-character name and an integer beyond 2^53', async () => {
      const f = await fleet(2, 'w'.repeat(70));
      const manifest = {
        apiVersion: 'example.com/v1',
        kind: 'Counter',
        metadata: { name: 'c' },
        value: 9007199254740993n,
      };
      expect(await f.write(f.cluster, [1, 1], revisionOf('v1', { workload: { manifests: [manifest] } }))).toEqual(DONE);
      expect((await f.work())?.spec).toMatchObject({ workload: { manifests: [manifest] } });
    });

    it('deletes, and cannot write again until the finalizer lets go', async () => {
      const f = await fleet();
      await f.write(f.cluster, [1, 1], v1);
      await f.edit((work) => Object.assign(work.metadata, { finalizers: ['example.com/hold'] }));
      expect(await f.remove(f.cluster, [1, 2])).toEqual(DONE);
      expect(f.delivery()).toMatchObject({ deleting: true, edited: false });
      expect(await f.write(f.cluster, [1, 3], v2)).toEqual(STALE);
      await f.edit((work) => Object.assign(work.metadata, { finalizers: [] }));
      await f.until(() => !f.delivery());
      expect(await f.write(f.cluster, [1, 3], v2)).toEqual(DONE);
      expect(await f.remove(f.cluster, [1, 4])).toEqual(DONE);
      expect([f.delivery(), await f.work()]).toEqual([undefined, undefined]);
    });
  });

  describe('steps', () => {
    const [s1, s2] = [stepsOf('s1', { db: ['d'], app: ['a=1'] }), stepsOf('s2', { db: ['d'], app: ['a=2'] })];

    async function stepped() {
      const f = await fleet();
      const nameOf = (part: string) => (part ? `${f.workName}.${part}` : f.workName);
      const editPart = (part: string, change: (work: StoredObject) => unknown) =>
        f.admin.edit('ManifestWork', f.cluster, nameOf(part), change);
      const answer = (part: string) =>
        editPart(part, (work) => Object.assign(work, { status: agentStatus(work, 'healthy', 0) }));
      const put = (terms: Pick<RevisionWrite, 'sequence' | 'revision'> & Partial<RevisionWrite>) =>
        f.target.write({ cluster: f.cluster, commit: 'c0ffee', allowed: () => true, ...terms });
      return {
        ...f,
        nameOf,
        editPart,
        part: async (part: string) => f.admin.get('ManifestWork', f.cluster, nameOf(part)),
        answer,
        put,
        /** Gives the cluster both parts of `s1`, of which only the first has answered. */
        async install(terms: Partial<RevisionWrite> = {}) {
          await put({ sequence: [1, 1], revision: s1, ...terms });
          await answer('db');
          await put({ sequence: [1, 1], revision: s1, ...terms });
        },
        changes: () => f.sent.splice(0).filter((method) => method !== 'GET'),
        survey: async () => (await surveyed(f.hub)).filter(({ cluster }) => cluster === f.cluster),
      };
    }

    it('writes each part once, in its turn, and a fresh process reads the position from the hub', async () => {
      const f = await stepped();
      expect(await f.write(f.cluster, [1, 1], s1)).toEqual(DONE);
      expect(f.delivery()).toMatchObject({
        unfinished: 'waiting',
        health: { reason: expect.stringMatching(/^Step db/) },
      });
      expect(await f.write(f.cluster, [1, 1], s1)).toEqual(DONE);
      expect(await f.part('app')).toBeUndefined();
      await f.answer('db');
      const later = f.rival();
      await later.target.refresh();
      await later.until(({ deliveries }) => deliveries.get(f.cluster)?.unfinished === 'ready');
      await later.write(f.cluster, [1, 1], s1);
      await f.answer('app');
      await f.until(() => f.delivery()?.health.state === 'healthy');
      expect(f.delivery()?.unfinished).toBeUndefined();
      expect(f.changes()).toEqual(['POST', 'POST']);
      expect(await f.survey()).toMatchObject([{ sequence: [1, 1], disturbed: false }]);

      await f.write(f.cluster, [1, 2], s2);
      expect(f.changes()).toEqual(['PATCH', 'PATCH']);
      expect([(await f.part('db'))?.metadata.generation, (await f.part('app'))?.metadata.generation]).toEqual([1, 2]);
    });

    it('writes at once the parts that the cluster has, and no other ahead of its turn', async () => {
      const f = await stepped();
      await f.put({ sequence: [1, 1], revision: s1, atOnce: true });
      expect(await f.part('app')).toBeUndefined();
      await f.install();
      await f.put({ sequence: [1, 2], revision: stepsOf('s3', { db: ['d=2'], app: ['a=3'] }), atOnce: true });
      expect([(await f.part('db'))?.metadata.generation, (await f.part('app'))?.metadata.generation]).toEqual([2, 2]);
    });

    it('stops an older worker at every part once any part has a later sequence', async () => {
      const f = await stepped();
      await f.write(f.cluster, [2, 1], s2);
      await f.answer('db');
      expect(await f.rival().write(f.cluster, [1, 1], stepsOf('old', { other: ['o'] }))).toEqual(STALE);
      expect(await f.rival().remove(f.cluster, [1, 2])).toEqual(STALE);
      expect(f.changes()).toEqual(['POST']);
    });

    it.each(['deleted', 'edited', 'unlabelled', 'unannotated'] as const)(
      'surveys and restores a part that was %s',
      async (harm) => {
        const f = await stepped();
        await f.install();
        await f.until(() => JSON.stringify(f.delivery()?.health).includes('Step app'));
        if (harm === 'deleted') await f.admin.delete('ManifestWork', f.cluster, f.nameOf('app'));
        else if (harm === 'edited')
          await f.editPart('app', (work) => Object.assign(work, { spec: s2.content.parts[1].spec }));
        else
          await f.editPart('app', (work) =>
            Object.assign(work.metadata, { [harm === 'unlabelled' ? 'labels' : 'annotations']: undefined }),
          );
        await f.until(() => f.delivery()?.edited || f.delivery()?.unfinished === 'ready');
        expect(await f.survey()).toMatchObject([{ disturbed: true }]);
        expect(await f.write(f.cluster, [1, 1], s1)).toEqual(DONE);
        expect(await f.survey()).toMatchObject([{ sequence: [1, 1], disturbed: false }]);
        expect((await f.part('app'))?.spec).toMatchObject(s1.content.parts[1].spec);
      },
    );

    it('deletes the undivided work only after it has let go and the steps are healthy', async () => {
      const f = await stepped();
      await f.write(f.cluster, [1, 1], stepsOf('whole', { '': ['d', 'a'] }));
      await f.write(f.cluster, [1, 2], s1);
      const orphaningRules = ['d', 'a'].map((name) => ({ resource: 'configmaps', namespace: 'shop', name }));
      expect((await f.part(''))?.spec).toMatchObject({ deleteOption: { selectivelyOrphans: { orphaningRules } } });
      for (const part of ['db', 'app']) {
        await f.answer(part);
        await f.write(f.cluster, [1, 2], s1);
      }
      expect(f.delivery()).toMatchObject({ unfinished: 'waiting', health: { code: 'HandingOver' } });
      await f.answer('');
      await f.until(() => f.delivery()?.unfinished === 'ready');
      await f.write(f.cluster, [1, 2], s1);
      expect([await f.part(''), f.delivery()?.health]).toEqual([undefined, { state: 'healthy' }]);
    });

    it('removes every part, and not the rollout whose name looks like one', async () => {
      const f = await stepped();
      await openRollout(f.hub, f.namespace, 'web.cache').write(f.cluster, [1, 1], v1);
      await f.install();
      expect(await f.rival().remove(f.cluster, [1, 2])).toEqual(DONE);
      expect(await f.survey()).toMatchObject([{ rollout: `${f.namespace}/web.cache` }]);
    });

    it('mutates a work only when its spec is written, and keeps its name and marks', async () => {
      const f = await stepped();
      const seen: unknown[] = [];
      const mutate: Mutations['mutate'] = async (_, work) => {
        seen.push(work.metadata);
        const metadata = { name: 'other', labels: { team: 'shop', 'rollwave.dev/revision': 'forged' } };
        return {
          metadata,
          spec: Object.assign(work.spec as object, { deleteOption: { propagationPolicy: 'Orphan' } }),
        };
      };
      const stored = new Map<string, ClusterMutations>();
      const mutations: Mutations = {
        plugin: 'smoke',
        purpose: 'rollout',
        stableIsRequested: false,
        mutate,
        revision: async () => undefined,
        read: async (revision) => stored.get(revision),
        save: async (revision, value) => void stored.set(revision, value),
        stablePluginOfPlacement: async () => undefined,
      };
      await f.install({ mutations });
      await f.put({ sequence: [2, 1], revision: s1, atOnce: true, mutations });
      await f.put({ sequence: [2, 2], revision: s2, atOnce: true, mutations });
      expect(seen).toMatchObject(['db', 'app', 'app'].map((part) => ({ name: f.nameOf(part), namespace: f.cluster })));
      expect(await f.part('app')).toMatchObject({
        metadata: { labels: { team: 'shop', 'rollwave.dev/revision': 's2' } },
        spec: { deleteOption: { propagationPolicy: 'Orphan' } },
      });
      expect(s1.content.parts[0].spec).not.toHaveProperty('deleteOption');
      const down = { ...mutations, mutate: () => Promise.reject(new Error('The plugin is down.')) };
      expect(await f.put({ sequence: [2, 3], revision: s1, atOnce: true, mutations: down })).toEqual({
        kind: 'unavailable',
        reason: 'The plugin is down.',
      });

      const plain: Mutations = { ...mutations, plugin: undefined };
      expect(await f.put({ sequence: [2, 4], revision: s1, atOnce: true, mutations: plain })).toEqual(DONE);
      expect((await f.part('app')).metadata.labels).not.toHaveProperty('team');
    });
  });

  describe('observing', () => {
    it('lists works across pages, and clusters in their groups', async () => {
      const f = await fleet(24);
      await Promise.all(f.clusters.map((cluster) => f.write(cluster, [1, 1], v1)));
      const later = f.rival();
      await later.target.refresh();
      expect([...later.view().deliveries.keys()].sort()).toEqual(f.clusters);
      expect(later.view().placements.get('fleet')).toMatchObject({ ready: true, managed: false, groups: f.groups });
    });

    it('holds a selection while its decisions disagree with its status', async () => {
      const f = await fleet();
      const fingerprint = async () => (await f.hub.surveyPlacements()).get(`${f.namespace}/fleet`)?.decisionsVersion;
      const before = await fingerprint();
      expect(await fingerprint()).toBe(before);
      await f.admin.delete('PlacementDecision', f.namespace, 'fleet-decision-2');
      await f.until(({ placements }) => !placements.get('fleet')?.ready);
      expect(f.view().placements.get('fleet')).toMatchObject({ reason: expect.stringContaining('status counts 2') });
      expect(await fingerprint()).not.toBe(before);
    });

    it('tells what has changed since an earlier look, without listing again', async () => {
      const f = await fleet();
      const [clusters, works] = [await f.hub.clusterNews(undefined), await f.hub.workNews(undefined)];
      expect([clusters.complete, works.rollouts]).toEqual([true, undefined]);
      expect(clusters.changes.map(([name]) => name)).toEqual(expect.arrayContaining(f.clusters));
      await f.write(f.cluster, [1, 1], v1);
      await f.admin.edit('ManagedCluster', undefined, f.cluster, ({ spec }) =>
        Object.assign(spec ?? {}, { taints: [{ key: OFFLINE_TAINT.unreachable, effect: 'NoSelect', timeAdded }] }),
      );
      await f.admin.delete('ManagedCluster', undefined, f.clusters[1]);
      const own = async (position: string) => {
        const { changes, complete } = await f.hub.clusterNews(position);
        return [
          complete,
          changes.flatMap(([name, facts]) => (f.clusters.includes(name) ? [[name, facts?.offline]] : [])),
        ];
      };
      await expect
        .poll(() => own(clusters.position))
        .toEqual([
          false,
          [
            [f.cluster, true],
            [f.clusters[1], undefined],
          ],
        ]);
      await expect
        .poll(async () => [...((await f.hub.workNews(works.position)).works?.keys() ?? [])])
        .toContain(`${f.namespace}/web`);
      const later = await f.hub.clusterNews(undefined);
      expect(await own(later.position)).toEqual([false, []]);
      // A position beyond the hub's own is from before a restore.
      expect((await f.hub.clusterNews(`${later.position}000`)).complete).toBe(true);
    });

    it('sees a cluster go offline', async () => {
      const f = await fleet();
      expect(f.view().clusters.get(f.cluster)?.offline).toBe(false);
      const condition = {
        type: 'ManagedClusterConditionAvailable',
        status: 'Unknown',
        reason: 'LeaseStopped',
        message: '',
        lastTransitionTime: '2027-01-01T00:00:00Z',
      };
      await f.admin.edit('ManagedCluster', undefined, f.cluster, (it) =>
        Object.assign(it, { status: { conditions: [condition] } }),
      );
      await f.until(({ clusters }) => clusters.get(f.cluster)?.offline);
    });
  });

  it('applies a Placement once, and never an older version over a newer', async () => {
    const f = await fleet();
    const version = (count: number) => ({
      namespace: f.namespace,
      name: 'git',
      file: 'p.yaml',
      line: 1,
      hash: `h${count}`,
      object: { spec: { numberOfClusters: count } },
    });
    await f.hub.applyPlacement(version(1), async () => true);
    await f.hub.applyPlacement(version(1), async () => true);
    expect(f.sent).toEqual(['GET', 'POST', 'GET']);
    let overtaken = false;
    await f.hub.applyPlacement(version(2), async () => {
      if (overtaken) return false;
      await f.hub.applyPlacement(version(3), async () => true);
      overtaken = true;
      return true;
    });
    expect((await f.admin.get('Placement', f.namespace, 'git'))?.spec).toMatchObject({ numberOfClusters: 3 });
    expect((await f.hub.surveyPlacements()).get(`${f.namespace}/git`)?.appliedHash).toBe('h3');
  });
}
