// Follows docs/guides/a-week-in-retail.md under the built `rollwave dev`, with the real Helm, and judges by the hub's works.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { eventually } from '../support/eventually.ts';
import { folderOf } from '../support/folder-of.ts';
import { guideReader } from './guide-reader.ts';
import { sectionsOf } from './guide-shell.ts';

const CLUSTERS = ['lab', 'berlin', 'lisbon', 'chicago', 'new-york', 'denver', 'seoul', 'singapore'];

/**
 * What each cluster's work holds at each output that the guide shows: the image's tag, `+` for the hotfix, and the work's
 * generation. That counts the writes to its spec, so it also shows one that was made and undone between two looks.
 */
const WEEK: Record<string, string[]> = {
  // lab  berlin lisbon chicago new-york denver seoul singapore
  'Open the stores': [
    'v1:1  -      -      -      -      -      -      -',
    'v1:1  -      -      -      -      -      -      -',
    'v1:1  v1:1   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1',
  ],
  Monday: ['v1:1  v1:1   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1'],
  Tuesday: [
    'v2:2  v1:1   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1',
    'v3:3  v1:1   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1',
    'v3:3  v1:1   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1',
  ],
  'Tuesday night': [
    'v3:3  v2:2   v1:1   v1:1   v1:1   v1:1   v1:1   v1:1',
    'v3:3  v2:2   v2:2   v2:2   v2:2   v1:1   v2:2   v2:2',
  ],
  Wednesday: [
    'v3:3  v2:2   v2:2   v2:2   v2:2   v1:1   v2:2   v2:2',
    'v3:3  v3:3   v3:3   v2:4   v2:4   v1:1   v2:2   v2:2',
  ],
  Thursday: [
    'v3:3  v2:4   v2:4   v2:4   v2:4   v1:1   v2:2   v2:2',
    'v4:4  v2:4   v2:4   v2:4   v2:4   v1:1   v2:2   v2:2',
    'v4:4  v4:5   v4:5   v4:5   v4:5   v1:1   v4:3   v4:3',
  ],
  Friday: [
    'v4:4  v4:5   v4:5   v4:5   v4:5   v1:1   v4:3   v4:3',
    'v4:4  v4:5   v4:5   v4:5   v4:5   v1:1   v4:3   v4:3',
    'v4:4  v4:5   v4:5   v4:5   v4:5   v1:1   v4+:4  v4:3',
  ],
  Saturday: [
    'v4:4  v4:5   v4:5   v4:5   v4:5   v1:1   v4+:4  v4:3',
    'v4:4  v4:5   v4:5   v4:5   v4:5   v4:2   v4+:4  v4:3',
  ],
};

/** What the checks of production say at the end of a day, by the end of their names. */
const CHECKS: Record<string, Record<string, RegExp>> = {
  Tuesday: {
    production: /proven by \[run 2 of till\/staging, for commit \w+\]\(http.*\/rollouts\/till\/staging\)/,
    'production / promotion': /Waiting until commit \w+ has passed in till\/staging\. Its run 3 is trying it/,
    'production / wave 1: europe': /Opens .* 02:00 .*berlin, lisbon\..*\n- The wave should end around /,
  },
  Wednesday: {
    'production / wave 1: europe': /Passed/,
    'production / wave 2: americas': /`new-york` \| \*\*failed[\s\S]*`denver` \| pinned \| Pinned \(Stocktaking\)/,
    'production / rollback': /Restored 2 clusters\. The other waves keep what they have/,
  },
};

function expectedWork(cluster: string, cell: string) {
  const [, tag, hotfix, generation] = /^(v\d)(\+?):(\d)$/.exec(cell) ?? [];
  const isLab = cluster === 'lab';
  return {
    name: isLab ? 'till.staging' : 'till.production',
    generation: Number(generation),
    image: `registry.example.com/till:${tag}`,
    replicas: isLab ? 1 : 2,
    env: [isLab ? 'https://payments.test.example.com' : 'https://payments.example.com', hotfix ? '30s' : '5s'],
  };
}

function actualWork({ metadata: { name, generation }, spec }) {
  const { replicas, template } = spec.workload.manifests.find(({ kind }) => kind === 'Deployment').spec;
  const [{ image, env }] = template.spec.containers;
  return { name, generation, image, replicas, env: env.map(({ value }) => value) };
}

const zonesOf = (clusters) => Object.fromEntries(clusters.map(({ metadata }) => [metadata.name, metadata.labels.tz]));

test('the guide takes the retail fleet through its week', { timeout: 400_000 }, async () => {
  const reader = await guideReader();
  const read = (file: string) => parse(readFileSync(reader.path(file), 'utf8'));
  async function list(path: string) {
    const { clusters, users } = read('../retail-state/simulated.kubeconfig');
    const headers = { authorization: `Bearer ${users[0].user.token}` };
    return (await (await fetch(`${clusters[0].cluster.server}/apis/${path}`, { headers })).json()).items;
  }
  const works = async () =>
    (await list('work.open-cluster-management.io/v1/manifestworks'))
      .map((work) => [work.metadata.namespace, actualWork(work)])
      .sort(([a], [b]) => CLUSTERS.indexOf(a) - CLUSTERS.indexOf(b));
  const check = (name: string) =>
    JSON.parse(readFileSync(reader.path('../retail-state/github.json'), 'utf8')).checkRuns.findLast(
      (each) => each.name === `rollwave / till/${name}`,
    )?.summary;

  const days = sectionsOf('docs/guides/a-week-in-retail.md').map(({ heading, text }) => [heading.split(':')[0], text]);
  expect(days.map(([day]) => day)).toEqual(Object.keys(WEEK));
  for (const [day, text] of days) {
    const rows = [...WEEK[day]];
    await reader.follow(text, {
      async command() {
        if (!reader.isRunning()) return;
        await eventually(async () =>
          zonesOf(await list('cluster.open-cluster-management.io/v1/managedclusters')),
        ).toEqual(zonesOf(read('fleet.yaml').items));
      },
      async output() {
        expect(rows, `${day} shows more outputs than this test knows`).not.toEqual([]);
        const cells = rows.shift().split(/ +/);
        await eventually(works).toEqual(
          CLUSTERS.flatMap((cluster, at) => (cells[at] === '-' ? [] : [[cluster, expectedWork(cluster, cells[at])]])),
        );
      },
    });
    expect(rows).toEqual([]);
    for (const [name, says] of Object.entries(CHECKS[day] ?? {})) await eventually(() => check(name)).toMatch(says);
  }
});

test('night.mjs finds the night and the afternoon at every hour, in January and in July', async () => {
  const folder = folderOf(await exampleFiles('retail'));
  const year = new Date().getUTCFullYear();
  for (let hour = 0; hour < 24; hour++) {
    const clock = `data:text/javascript,Date.prototype.getUTCHours = () => ${hour}`;
    execFileSync(process.execPath, ['--import', clock, join(folder, 'night.mjs'), 'berlin']);
    const { berlin, lisbon } = zonesOf(parse(readFileSync(join(folder, 'fleet.yaml'), 'utf8')).items);
    for (const month of [0, 6]) {
      const now = new Date(Date.UTC(year, month, 15, hour));
      const timeIn = (label: string) => now.toLocaleTimeString('en-GB', { timeZone: label.replaceAll('.', '/') });
      expect([timeIn(berlin), timeIn(lisbon)]).toEqual(['03:00:00', '14:00:00']);
    }
  }
});
