import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import { objectsAt, textAt } from '../../src/core/base/json.ts';
import { movedResources, movesTo, releaseOf, releasingSpec } from '../../src/core/works/handover.ts';
import { createHub } from '../../src/hub/hub.ts';
import { AGENT_FINALIZER, agentStatus } from '../../src/sandbox/hub/agent-status.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { VirtualClock } from '../support/virtual-clock.ts';
import { openRollout, quietLog, stepsOf } from './rollout.ts';

/** The work agent's rules of ownership, for ConfigMaps. It sees one work at a time, as that stands on the hub. */
class Agent {
  readonly objects = new Map<string, { value: string; owners: Set<string> }>();
  readonly deleted: string[] = [];

  reconcile({ metadata: { uid, deletionTimestamp }, ...work }: StoredObject) {
    const spec = work.spec as JsonObject;
    const manifests = deletionTimestamp ? [] : objectsAt(spec, 'workload', 'manifests');
    const rules = objectsAt(spec, 'deleteOption', 'selectivelyOrphans', 'orphaningRules');
    for (const manifest of manifests) {
      const [name, value] = [textAt(manifest, 'metadata', 'name'), textAt(manifest, 'data', 'value')];
      const object = this.objects.get(name) ?? { value, owners: new Set<string>() };
      const config = objectsAt(spec, 'manifestConfigs').find((it) => textAt(it, 'resourceIdentifier', 'name') === name);
      if (textAt(config, 'updateStrategy', 'type') !== 'CreateOnly') object.value = value;
      if (rules.some((rule) => rule.name === name && rule.resource === 'configmaps')) object.owners.delete(uid);
      else object.owners.add(uid);
      this.objects.set(name, object);
    }
    for (const [name, { owners }] of this.objects) {
      const kept = manifests.some((manifest) => textAt(manifest, 'metadata', 'name') === name);
      if (kept || !owners.delete(uid) || owners.size > 0) continue;
      this.objects.delete(name);
      this.deleted.push(name);
    }
  }
}

const NAMES = ['p', 'q', 'r', 's'];

/** Every revision has all the ConfigMaps, so any deletion is a fault. */
function randomRevision(tag: string, pick: (count: number) => number) {
  const steps = [[''], ['one', 'two'], ['two', 'one'], ['one', 'two', 'three']][pick(4)];
  const homes = NAMES.map(() => steps[pick(steps.length)]);
  const entries = steps.map((step) => [
    step,
    NAMES.filter((_, at) => homes[at] === step).map((name) => `${name}=${tag}`),
  ]);
  return stepsOf(tag, Object.fromEntries(entries.filter(([, names]) => names.length > 0)));
}

async function cluster() {
  const clock = new VirtualClock();
  const sandbox = new SandboxHub({ clock, behaviour: () => 'silent' });
  sandbox.addCluster('a');
  const rollout = openRollout(createHub({ transport: sandbox.transport, clock, log: quietLog }), 'apps');
  await rollout.target.refresh();
  const agent = new Agent();
  const answer = (work: StoredObject) => {
    agent.reconcile(work);
    sandbox.edit('ManifestWork', 'a', work.metadata.name, (copy) => {
      copy.metadata.finalizers = work.metadata.deletionTimestamp ? [] : [AGENT_FINALIZER];
      copy.status = agentStatus(work, 'healthy', 0);
    });
  };
  return { ...rollout, clock, agent, answer, works: () => sandbox.list('ManifestWork', 'a') };
}

describe('a resource that changes step', () => {
  it.each([1, 2, 3, 4, 5, 6, 7, 8])(
    'survives any supersede, rollback, crash and order of answers (seed %i)',
    async (seed) => {
      let state = seed * 7919;
      const pick = (count: number) => {
        state = (state * 48271) % 2147483647;
        return state % count;
      };
      const { target, view, clock, agent, answer, works } = await cluster();
      const revisions = [randomRevision('v0', pick)];
      let intent = { revision: revisions[0], sequence: [1, 1] as const as readonly [number, number], atOnce: false };
      const write = (requests: number) => {
        let left = requests;
        return target.write({ cluster: 'a', commit: 'c0ffee', ...intent, allowed: () => left-- > 0 });
      };

      for (let round = 2; round < 30; round++) {
        const atOnce = pick(3) === 0;
        if (!atOnce) revisions.push(randomRevision(`v${round}`, pick));
        intent = {
          revision: revisions[atOnce ? pick(revisions.length) : revisions.length - 1],
          sequence: [1, round],
          atOnce,
        };
        for (let moves = pick(12); moves > 0; moves--) {
          const work = works()[pick(5)];
          if (work) answer(work);
          else await write(1 + pick(4));
        }
        if (round % 7 !== 0) continue;

        // From here it writes only when the target asks for it, as the engine does.
        for (let turn = 0; turn < 12; turn++) {
          await clock.advance(0);
          const delivery = view().deliveries.get('a');
          if (delivery?.sequence[1] !== round || delivery.unfinished === 'ready') await write(99);
          for (const work of works()) answer(work);
        }
        await clock.advance(0);
        const { hash, content } = intent.revision;
        expect(view().deliveries.get('a')).toMatchObject({ revision: hash, health: { state: 'healthy' } });
        expect(works()).toHaveLength(content.parts.length);
        expect([...agent.objects.values()].map(({ value, owners }) => [value, owners.size])).toEqual(
          NAMES.map(() => [hash, 1]),
        );
      }
      expect(agent.deleted).toEqual([]);
    },
  );

  it('is deleted, as ever, when no step wants it', async () => {
    const { write, agent, answer, works } = await cluster();
    await write('a', [1, 1], stepsOf('v1', { '': ['p', 'q'] }));
    for (let turn = 0; turn < 3; turn++) {
      for (const work of works()) answer(work);
      await write('a', [1, 2], stepsOf('v2', { one: ['p'] }));
    }
    expect(agent.deleted).toEqual(['q']);
  });

  it("is orphaned under the agent's name for it, once that differs from the guess", () => {
    const manifests = [{ apiVersion: 'example.com/v1', kind: 'Mouse', metadata: { name: 'm', namespace: 'shop' } }];
    const moves = movesTo([{ name: 'next', spec: { workload: { manifests } } }])({
      name: '',
      spec: { workload: { manifests } },
    });
    const answered = (spec: JsonObject) => {
      const work = { metadata: { generation: 2 }, spec };
      const status = JSON.stringify(agentStatus(work, 'healthy', 0)).replace('mouses', 'mice');
      return { ...work, status: JSON.parse(status) };
    };
    const guessed = answered(releasingSpec({ spec: { workload: { manifests } } }, moves));
    expect(releaseOf(guessed, [0])).toBe('incomplete');
    const corrected = answered(releasingSpec(guessed, moves));
    expect(releaseOf(corrected, [0])).toBe('confirmed');
    expect(releaseOf({ ...corrected, metadata: { generation: 3 } }, [0])).toBe('pending');
  });

  it('is listed for the plan', () => {
    const [before, after] = [stepsOf('v1', { one: ['p', 'q', 'r'] }), stepsOf('v2', { one: ['p'], two: ['q', 's'] })];
    expect(movedResources(before.content, after.content)).toEqual([
      { resource: 'ConfigMap shop/q', from: 'one', to: 'two' },
    ]);
  });
});
