// Two competing `serve` replicas on the real API server and DynamoDB Local, killed at random throughout one rollout.
import { spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, inject, onTestFinished, test } from 'vitest';
import type { Transport } from '../../src/hub/kube/transport.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { createTable, localClient } from '../../src/sandbox/dynamodb.ts';
import { startSandboxGitHub } from '../../src/sandbox/github/github.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { awsEnvironment } from '../app/loopback.ts';
import { asFiles, deployment, perGroup, rollout, tagOf } from '../support/config-files.ts';
import { eventually } from '../support/eventually.ts';
import { CLI } from '../support/process.ts';
import { FILES } from '../support/story.ts';
import { kubeAdmin } from './servers/kube-admin.ts';
import { evenGroups, seedFleet, startAgent } from './servers/kube-fleet.ts';

const KILLS = 50;
const WAVES = 12;
const CLUSTERS = 240;

test(`a rollout finishes in order, with each cluster written once, through ${KILLS} kills`, {
  timeout: 900_000,
}, async () => {
  const admin = kubeAdmin(inject('hub').adminKubeconfig);
  const groups = evenGroups('kill', CLUSTERS, WAVES);
  const waveOf = (cluster: string) => groups.findIndex(({ clusters }) => clusters.includes(cluster));
  await seedFleet(admin, { namespace: 'kill', placement: 'stores', groups });

  // The agent answers a wave only once its share of the kills is done, so that all of them fall within the run.
  const events = new EventEmitter().setMaxListeners(0);
  let kills = Number.POSITIVE_INFINITY;
  const answered = new Set<string>();
  const paced: Transport = {
    stream: admin.transport.stream,
    async request(request) {
      const cluster = /namespaces\/([^/]+)\/.*\/status$/.exec(request.path)?.[1];
      while (cluster && kills < ((waveOf(cluster) + 1) * KILLS) / WAVES) await once(events, 'kill');
      if (cluster) answered.add(cluster);
      return admin.transport.request(request);
    },
  };
  const early: string[] = [];
  const agent = await startAgent(paced, (cluster) => {
    if (waveOf(cluster) < 0) return 'silent';
    if (groups[waveOf(cluster) - 1]?.clusters.some((before) => !answered.has(before))) early.push(cluster);
    events.emit('write');
    return 'healthy';
  });

  const repo = await scratchRepo();
  const github = await startSandboxGitHub({ repoDir: repo.dir, clock: systemClock });
  await createTable(localClient(inject('dynamoEndpoint')), 'kill');
  const env = {
    ...awsEnvironment(inject('dynamoEndpoint')),
    ROLLWAVE_REPOSITORY: github.repository,
    ROLLWAVE_GITHUB_URL: github.url,
    ROLLWAVE_GITHUB_APP_ID: String(github.app.appId),
    ROLLWAVE_GITHUB_PRIVATE_KEY: github.app.privateKey,
    ROLLWAVE_WEBHOOK_SECRET: 'secret',
    ROLLWAVE_KUBECONFIG: inject('hub').kubeconfig,
    ROLLWAVE_TABLE: 'kill',
    ROLLWAVE_LEASE: '3s',
  };
  const launch = () => {
    const args = [CLI, 'serve', '--port', '0', '--metrics-port', '0', '--tick-seconds', '1'];
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
    const serving = once(child.stdout, 'data');
    child.stdout.resume();
    return { child, serving, ended: once(child, 'close') };
  };
  const replicas = [launch(), launch()];
  onTestFinished(async () => {
    for (const { child } of replicas) child.kill('SIGKILL');
    agent.stop();
    admin.close();
    await github.close();
    await repo.close();
  });

  const document = { ...rollout(perGroup()), metadata: { namespace: 'kill', name: 'web' } };
  const release = (tag: string) =>
    repo.commit(asFiles({ [FILES.rollout]: document, [FILES.manifest]: deployment(tag) }));
  const outcome = (commit: string) =>
    github.latestChecks(commit).find(({ name }) => name === 'rollwave / kill/web')?.state;
  const installed = await release('v1');
  await eventually(() => outcome(installed)).toBe('success');

  answered.clear();
  kills = 0;
  const commit = await release('v2');
  let amidWrites = 0;
  while (kills < KILLS) {
    const victim = Math.floor(Math.random() * replicas.length);
    await replicas[victim]?.serving;
    // At a random moment, or as the next wave's writes begin if that comes first.
    const write = once(events, 'write', { signal: AbortSignal.timeout(Math.floor(Math.random() * 4_000)) });
    amidWrites += await write.then(
      () => delay(Math.random() * 20, 1),
      () => 0,
    );
    replicas[victim]?.child.kill('SIGKILL');
    expect(await replicas[victim]?.ended).toEqual([null, 'SIGKILL']);
    replicas[victim] = launch();
    kills++;
    events.emit('kill');
  }

  await eventually(() => outcome(commit)).toBe('success');
  expect(early).toEqual([]);
  expect(amidWrites).toBeGreaterThan(0);
  const works = await Promise.all(
    groups.flatMap(({ clusters }) => clusters.map((name) => admin.get('ManifestWork', name, 'kill.web'))),
  );
  expect(works.map((work) => [tagOf(work), work?.metadata.generation])).toEqual(Array(CLUSTERS).fill(['v2', 2]));
  const epochs = new Set(works.map((work) => work?.metadata.annotations?.['rollwave.dev/sequence']?.split('.')[0]));
  expect(epochs.size).toBeGreaterThan(3);
  await eventually(() => github.latestChecks(commit).filter(({ state }) => state !== 'success')).toEqual([]);
});
