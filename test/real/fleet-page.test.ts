// A day on call, in Chromium, with 300 stores and 10 rollouts. The tests share one fleet, and each adds to its troubles.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { defaultBehaviour } from '../../src/sandbox/hub/agent-status.ts';
import { all, deployment, perGroup, rollout } from '../support/config-files.ts';
import { eventually } from '../support/eventually.ts';
import { rollwave } from '../support/process.ts';
import { useBrowser } from './browser.ts';
import { APPS, documentOf, imageOf, startStoreFleet, store } from './store-fleet.ts';

const PHONE = { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true };
const DEGRADED = [store(42), store(143), store(244)];

const open = useBrowser();
let fleet: Awaited<ReturnType<typeof startStoreFleet>>;
beforeAll(async () => {
  fleet = await startStoreFleet();
});
afterAll(() => fleet?.close());

const visit = (path: string, options = {}) => open(fleet.url + path, options);
const textOf = (page: Page, selector: string) =>
  eventually(() =>
    page
      .locator(selector)
      .allInnerTexts()
      .then((all) => all.join('\n')),
  );
const rowOf = (app: string, section = '') => `${section} [id="rollout:apps/${app}"]`;
const cli = async (...args: string[]) => (await rollwave([...args, '--url', fleet.url])).stdout;

it('finds a cluster by its name in the overview, with every rollout on it', async () => {
  const page = await visit('/');
  await page.getByRole('searchbox').pressSequentially('store-017');
  await textOf(page, '#cluster h2').toMatch(new RegExp(`^${store(17)}\\s+healthy\\s+Online`));
  expect(await page.locator('#cluster li h3 a').allInnerTexts()).toEqual(APPS.map((app) => `apps/${app}`));
  expect(await page.locator('#cluster li').first().innerText()).toMatch(/Runs\s+revision 1 \w{7} Open the stores/);
  await page.getByRole('link', { name: store(17) }).click();
  await textOf(page, '#labels').toContain('region=ap-southeast-1');
  expect(await cli('clusters', store(17))).toMatch(
    /online since.*apps\/cart +healthy +healthy +1 \(\w+\) +1 \(\w+\).*As of/s,
  );
});

it('shows a cluster that goes offline after the run as offline, everywhere', async () => {
  const pages = [await visit('/rollouts/apps/cart'), await visit(`/clusters/${store(7)}`), await visit('/')];
  fleet.hub.setOffline(store(7));
  await textOf(pages[0], `[data-name="${store(7)}"]`).toContain('offline');
  await textOf(pages[1], '#heading').toContain('Offline for');
  expect(await pages[1].locator('.on-cluster .badge').allInnerTexts()).toEqual(APPS.map(() => 'offline'));
  for (const app of APPS) await textOf(pages[2], rowOf(app)).toContain('1 offline, 299 healthy');
  expect(await cli('clusters', '--state', 'offline')).toMatch(new RegExp(`^${store(7)} +offline since`, 'm'));
});

it('asks for attention, with the reason, when three clusters degrade after the run, whose record stays', async () => {
  const [overview, page] = [await visit('/'), await visit('/rollouts/apps/checkout')];
  const { asEnded } = await fleet.get('/rollouts/apps/checkout');
  fleet.hub.behaviour = (cluster, work) =>
    DEGRADED.includes(cluster) && work.metadata.name === 'apps.checkout' ? 'degraded' : defaultBehaviour(cluster, work);
  for (const cluster of DEGRADED) fleet.hub.reevaluate(cluster);
  await textOf(overview, rowOf('checkout', '#attention')).toMatch(
    /failing.*Deployment shop\/checkout is degraded.*3 failing/s,
  );
  await eventually(() => page.locator('[data-state=failing] b').allInnerTexts()).toEqual(
    expect.arrayContaining(DEGRADED),
  );
  expect(await page.locator('details').innerText()).toMatch(
    /^History: run 1, as it ended.*Rolled out to 300 clusters/s,
  );
  const later = await fleet.get('/rollouts/apps/checkout');
  expect([later.asEnded, later.events.filter(({ type }) => type === 'degraded').length]).toEqual([asEnded, 1]);
  expect(await cli('status')).toMatch(
    /apps\/checkout .* failing .*3 failing.*Failing: .* is degraded.*rollwave clusters prod-/s,
  );
});

it('shows what failed in a rolled-back rollout, that Git still asks for it, and undo and retry', async () => {
  await fleet.merge(imageOf('kiosk', '2.0.0-bad'), 'Move the kiosk to the new payment screen');
  await fleet.settled('kiosk', 'completed', 3);
  const page = await visit('/rollouts/apps/kiosk');
  const notice = await page.locator('.notice[data-tone=bad]').innerText();
  expect(notice).toMatch(/2 clusters failed in wave "canary".*is degraded.*Git still asks for revision 2/s);
  expect(await page.locator('.command code').allInnerTexts()).toEqual(
    ['undo', 'retry'].map((action) => `rollwave ${action} apps/kiosk --url ${fleet.url}`),
  );
  const overview = await visit('/');
  expect(await overview.locator(rowOf('kiosk', '#attention')).innerText()).toMatch(
    /rolled back.*rollwave undo apps\/kiosk/s,
  );
  for (const bars of [page.locator('.bar rect'), overview.locator(`${rowOf('kiosk')} .bar rect`)])
    expect(await bars.evaluateAll((all) => all.map((each) => each.dataset.state))).toSatisfy(
      (states) => states.includes('restored') && !states.includes('succeeded') && !states.includes('healthy'),
    );
});

it('gives one revision, as it is now, for any cluster that a filter names after a rollback', async () => {
  const page = await visit('/rollouts/apps/kiosk');
  fleet.hub.setOffline(store(7), false);
  // These were never started, were restored, and were offline when the run ended.
  for (const number of [250, 1, 7]) {
    await page.getByRole('searchbox').fill(store(number));
    await textOf(page, '.tiles a').toMatch(new RegExp(`^${store(number)}\\s+healthy · runs revision 1$`));
  }
  await page.getByRole('searchbox').fill('');
  await page.locator('details').first().waitFor();
  expect(await page.locator('main').innerText()).not.toMatch(/offline/i);
});

it('compares a second failed revision with the stable one that it replaced', async () => {
  const second = {
    ...deployment('2.0.0-bad', 'kiosk'),
    metadata: { name: 'kiosk', namespace: 'shop', labels: { try: 'two' } },
  };
  await fleet.merge({ 'rollouts/kiosk/manifests/app.json': second }, 'Label the kiosk');
  await fleet.settled('kiosk', 'completed', 5);
  const page = await visit('/rollouts/apps/kiosk');
  await page.locator('[id="revision:3"]').getByRole('link', { name: 'Diff' }).click();
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toBe('Revision 1 to 3');
  await textOf(page, '.patch [data-tone=good]').toContain('kiosk:2.0.0-bad');
  expect(await cli('diff', 'apps/kiosk', '3')).toMatch(/^\+.*kiosk:2.0.0-bad/m);
});

it('gives the next step of a pause as a command that works when it is copied', async () => {
  await fleet.send('logs', { action: 'pause', run: 1, argument: 'Collector is being moved' });
  const page = await visit('/', { permissions: ['clipboard-read', 'clipboard-write'] });
  await textOf(page, rowOf('logs', '#attention')).toMatch(/paused.*Collector is being moved/s);
  await page.locator(rowOf('logs')).getByRole('button', { name: 'Copy' }).click();
  await page.getByRole('button', { name: 'Copied' }).waitFor();
  const [program, ...words] = (await page.evaluate(() => navigator.clipboard.readText())).split(' ');
  expect([program, (await rollwave(words)).stdout]).toEqual(['rollwave', expect.stringContaining('Resumed.')]);
  await page.locator(rowOf('logs', '#settled')).waitFor();
});

it('says where a window with no end is defined, and does not call that rolling out', async () => {
  const windows = [{ kind: 'Deny', from: '2020-01-01', groups: ['us-east-2'], reason: 'Waiting for the tax office' }];
  await fleet.merge({ ...documentOf('stock', { windows }), ...imageOf('stock', '1.1.0') }, 'Count stock by weight');
  const overview = await visit('/');
  await textOf(overview, rowOf('stock', '#attention')).toMatch(
    /held by a window.*defined at rollouts\/stock\/rollout\.json:\d+/s,
  );
  const page = await visit('/rollouts/apps/stock');
  expect(await page.locator('#notices').innerText()).toMatch(
    /tax office.*rollout\.json:\d+.*rollwave expedite apps\/stock/s,
  );
  await page.getByRole('link', { name: 'The clusters that are waiting' }).click();
  await textOf(page, '.pager').toContain('1 to 50 of 100');
});

it("says on a rollout's page that a merge with a typo was refused", async () => {
  const page = await visit('/rollouts/apps/labels');
  await fleet.merge(documentOf('labels', { selfHeel: true }), 'Heal the labels');
  await textOf(page, 'h1').toContain('merge refused');
  expect(await page.locator('#notices').innerText()).toMatch(
    /rollouts\/labels\/rollout\.json:\d+: .*selfHeel.*rollwave validate/s,
  );
});

it.each([{}, PHONE])('tells long names apart, with tiles that lead to their cluster (%j)', async (device) => {
  const page = await visit('/rollouts/apps/cart?q=store-04', device);
  const names = page.locator('.tiles b');
  expect(new Set(await names.allInnerTexts()).size).toBe(10);
  expect(
    await names.evaluateAll((all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth || each.scrollHeight > each.clientHeight),
    ),
  ).toEqual([]);
  await page.goto(`${fleet.url}/rollouts/apps/cart`);
  const square = page.locator(`[data-dense=true] [data-name="${store(42)}"]`);
  if (device === PHONE) {
    const { width, height } = await square.boundingBox();
    expect(Math.min(width, height)).toBeGreaterThanOrEqual(44);
  }
  await (device === PHONE ? square.tap() : square.click());
  await textOf(page, 'h1').toContain(store(42));
});

it('shows the fleet worst first, with filters that Back and a shared address restore', async () => {
  fleet.hub.setOffline(store(118));
  fleet.hub.setOffline(store(119));
  await fleet.merge(
    {
      ...documentOf('scanner', { pins: [{ clusters: [store(204)], reason: 'Old scanners' }] }),
      ...imageOf('scanner', '1.1.0'),
      ...documentOf('labels'),
    },
    'Read the new barcodes',
  );
  const page = await visit('/clusters');
  const rows = (of: Page) => eventually(() => of.locator('.matrix tbody th a').allInnerTexts());
  await rows(page).toSatisfy(
    (names) => names.slice(0, 6).join() === [...DEGRADED, ...[118, 119, 204].map(store)].join(),
  );
  await page.getByRole('searchbox', { name: 'Labels' }).pressSequentially('region=eu-central-1');
  await textOf(page, '#heading').toContain('100 clusters');
  await page.getByRole('link', { name: '2 behind' }).click();
  await rows(page).toEqual([store(118), store(119)]);
  await rows(await open(page.url())).toEqual([store(118), store(119)]);
  await page.goBack();
  await rows(page).toHaveLength(50);
  await page.goBack();
  await textOf(page, '#heading').toContain('300 clusters');
  expect(await page.getByRole('searchbox', { name: 'Labels' }).inputValue()).toBe('');
  await page.locator(`[data-name="${store(204)}"] [data-state=pinned][href]`).click();
  await textOf(page, ':target').toMatch(/apps\/scanner.*Pinned \(Old scanners\)/s);
});

it('shows how far a change has come from staging to production', async () => {
  const stage = (name: string, strategy: object, spec = {}) => ({
    [`rollouts/${name}.json`]: rollout(strategy, { manifests: ['./prices'], targetNamespace: name, ...spec }, name),
  });
  await fleet.merge(
    {
      ...stage('prices-staging', all({}, { offline: 'Defer' })),
      ...stage('prices', perGroup({}, { requireApproval: ['eu-central-1'] }), { promoteFrom: 'prices-staging' }),
      'rollouts/prices/app.json': { ...deployment('1.0.0', 'prices'), metadata: { name: 'prices' } },
    },
    'Show prices with tax',
  );
  const page = await visit('/');
  await textOf(page, '#promotions').toMatch(
    /Show prices with tax.*prices-staging passed on 298 of 300.*prices needs approval on 100 of 300/s,
  );
});

it('pages through the audit trail, and exports it from the page and the command line alike', async () => {
  const page = await visit('/audit');
  const newest = await page.locator('.trail').innerText();
  await page.getByRole('link', { name: 'Older' }).click();
  await textOf(page, '.trail').not.toBe(newest);
  await page.getByRole('searchbox', { name: 'Cluster' }).fill(store(1));
  await page.getByRole('searchbox', { name: 'Rollout' }).fill('apps/kiosk');
  await page.getByRole('button', { name: 'Filter' }).click();
  await eventually(() => page.locator('.trail > li').count()).toBe(10);
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('link', { name: 'Export CSV' }).click(),
  ]);
  const csv = await readFile(await download.path(), 'utf8');
  expect([csv.trimEnd().split('\r\n').length, csv]).toEqual([
    11,
    await cli('audit', 'apps/kiosk', '--cluster', store(1), '--csv'),
  ]);
});

it.each(['/nowhere', '/clusters/store-017', '/rollouts/apps', '/rollouts/apps/none'])(
  'answers %s with a page',
  async (path) => {
    const page = await visit(path);
    expect(await page.getByRole('heading').innerText()).toBe('Not found');
    await page.getByRole('link', { name: 'All clusters' }).click();
    await page.locator('.matrix').waitFor();
  },
);

const SCREENS = {
  overview: '/',
  search: '/?q=store-042',
  fleet: '/clusters',
  cluster: `/clusters/${store(244)}`,
  offline: `/clusters/${store(118)}`,
  failing: '/rollouts/apps/checkout',
  'rolled-back': '/rollouts/apps/kiosk',
  running: '/rollouts/apps/stock',
  diff: '/rollouts/apps/kiosk/diff?to=3',
  audit: '/audit',
  missing: '/nowhere',
};

it.each([
  ['desktop', 'light'],
  ['desktop', 'dark'],
  ['phone', 'light'],
  ['phone', 'dark'],
] as const)('fits every screen on a %s, in %s', async (device, colorScheme) => {
  const page = await visit('/', {
    viewport: { width: 1200, height: 860 },
    ...(device === 'phone' && PHONE),
    colorScheme,
  });
  for (const [name, path] of Object.entries(SCREENS)) {
    await page.goto(fleet.url + path);
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBe(page.viewportSize().width);
    const folder = process.env.ROLLWAVE_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${device}-${colorScheme}.png`), fullPage: true });
  }
});
