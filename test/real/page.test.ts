import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import type { Page } from 'playwright-core';
import { tsImport } from 'tsx/esm/api';
import { expect, it, onTestFinished } from 'vitest';
import type { ClusterEntry } from '../../src/core/model/cluster-entry.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { listen } from '../../src/web/listen.ts';
import type { ApiOptions } from '../../src/web/options.ts';
import { seedRollout } from '../requests/desk.ts';
import { eventually } from '../support/eventually.ts';
import { startOAuth } from '../web/oauth-stand-in.ts';
import { CHANGE, failing, HOSTILE, ROLLOUT, seedFleet, seedHostile } from '../web/seed-fleet.ts';
import { serveDesk } from '../web/serve-desk.ts';
import { useBrowser } from './browser.ts';

const PATH = `/rollouts/${ROLLOUT}`;

const visit = useBrowser();

async function serve(options: Partial<ApiOptions> = { access: 'loopback' }) {
  const desk = serveDesk(options);
  const { url, close } = await listen(desk.app, { host: '127.0.0.1', port: 0 });
  onTestFinished(close);
  return { ...desk, url };
}

const live = (page: Page) => page.getByRole('status').getByText('Live').waitFor();
const focused = (page: Page) => page.evaluate(() => document.activeElement?.id);
const tile = (page: Page, name: string, state: string) => page.locator(`[data-name="${name}"][data-state=${state}]`);

it('follows a real rollout from the merge to its rollback, without a reload', async () => {
  const repo = await scratchRepo();
  onTestFinished(repo.close);
  const log = { info() {}, warn() {}, error() {} };
  const sandbox = await startSandbox({ repoDir: repo.dir, log, port: 0, agentDelayMs: 100, tuning: { graceMs: 200 } });
  onTestFinished(sandbox.close);
  const page = await visit(sandbox.url);
  await page.getByText('No rollouts yet').waitFor();
  const files = await exampleFiles('storefront');
  await repo.commit(files, 'Deploy storefront');
  await page.getByRole('link', { name: ROLLOUT }).click();
  await page.locator('.notice', { hasText: 'Needs approval' }).waitFor();
  await fetch(`${sandbox.url}/api${PATH}/commands`, { method: 'POST', body: '{"action":"approve","run":1}' });
  await page.getByRole('heading', { name: `${ROLLOUT} completed` }).waitFor();
  const broken = Object.entries(files).map(([path, text]) => [path, text.replace(':1.0.0', ':1.1.0-bad')]);
  await repo.commit(Object.fromEntries(broken), 'Break storefront');
  await page.getByRole('heading', { name: `${ROLLOUT} rolled back` }).waitFor();
  expect(await page.locator('details', { hasText: 'what went wrong in run 2' }).innerText()).toMatch(
    /canary-0\d\s+failed/,
  );
  await page.getByRole('link', { name: 'Diff from revision 1' }).click();
  expect(await page.locator('.patch [data-tone=good]').innerText()).toContain(':1.1.0-bad');
});

it('keeps the focus, scroll and filter through an update', async () => {
  const { store, url } = await serve();
  await seedFleet(store, { size: 140 });
  const page = await visit(url + PATH);
  await page.getByRole('searchbox').fill('store-1');
  await eventually(() => page.locator('.tiles a').count()).toBe(51);
  await page.keyboard.press('Tab');
  await page.keyboard.press('End');
  const place = async () => (await page.locator('[data-name="store-139"]').boundingBox())?.y ?? Number.NaN;
  const before = await place();
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);

  const paused = { by: 'on-call', at: 0 };
  await seedFleet(store, { size: 140, entry: (at) => (at === 139 ? failing('Crashed.') : {}), cursor: { paused } });
  await tile(page, 'store-139', 'failed').waitFor();
  expect(await focused(page)).toBe('cluster:store-139');
  expect(Math.abs((await place()) - before)).toBeLessThan(2);
  expect(await page.getByRole('searchbox').inputValue()).toBe('store-1');
  expect(await page.locator('.tiles a').count()).toBe(51);
  expect(await page.locator('#inspector').innerText()).toMatch(/store-139: failed.*Crashed\./);
});

it('keeps the focus on a rollout that moves to another group', async () => {
  const { store, url } = await serve();
  for (const name of ['apps/a', 'apps/b']) await seedRollout(store, name, CHANGE, { summary: { run: undefined } });
  const page = await visit(url);
  await page.getByRole('link', { name: 'apps/b' }).focus();
  await seedRollout(store, 'apps/b', CHANGE, { summary: { concern: { cause: 'pause', reason: 'Paused.' } } });
  await page.getByText('Needs attention').waitFor();
  expect(await page.locator(':focus').innerText()).toBe('apps/b');
});

it("counts down by the server's clock, rests while hidden, and says when it is stale", async () => {
  const { store, url, clock } = await serve();
  const blocked = { cause: 'window' as const, reason: 'Closed.', until: clock.now() + 5_430_000 };
  await seedFleet(store, { size: 3, cursor: { blocked } });
  const page = await visit(url + PATH);
  await page.getByText('1h 30m left').waitFor();
  await page.waitForResponse((response) => response.status() === 304);
  await clock.advance(3_600_000);
  await page.getByText(/^30m \d+s left/).waitFor();

  await page.context().setOffline(true);
  await page.getByText(/Not updated since .* cannot be reached/).waitFor();
  await page.context().setOffline(false);
  await live(page);

  const hide = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await hide(true);
  await expect(page.waitForRequest(url + PATH, { timeout: 2_500 })).rejects.toThrow('Timeout');
  await Promise.all([page.waitForRequest(url + PATH), hide(false)]);
});

it('makes 3,000 clusters one tab stop, moved by the arrow keys, and names the few that a filter leaves', async () => {
  const { store, url } = await serve();
  const entry = (at: number): Partial<ClusterEntry> => (at % 1_000 === 999 ? failing(`Crash ${at}.`) : {});
  await seedFleet(store, { size: 3_000, entry });
  const page = await visit(url + PATH);
  await live(page);
  expect(await page.locator('.tiles a').count()).toBe(3_000);
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
    return focused(page);
  };
  expect(await press('/', 'Tab')).toBe('cluster:store-0');
  expect(await press('ArrowRight', 'ArrowDown')).toMatch(/^cluster:store-\d\d$/);
  expect(await press('ArrowUp')).toBe('cluster:store-1');
  expect(await press('End')).toBe('cluster:store-2999');
  expect(await page.locator('#inspector').innerText()).toContain('Crash 2999.');
  expect(await press('Shift+Tab')).toBe('filter:q');
  expect(await press('Tab')).toBe('cluster:store-2999');
  expect(await press('Escape')).toBe('cluster:store-2999');
  expect(await page.locator('#inspector').isVisible()).toBe(false);

  await page.getByRole('link', { name: '3 failed' }).press('Enter');
  await eventually(() => page.locator('.tiles b').allInnerTexts()).toEqual(['store-999', 'store-1999', 'store-2999']);
});

it("shows hostile text as text, also after an update, and within a phone's width", async () => {
  const { store, url } = await serve();
  await seedFleet(store, { size: 3 });
  const page = await visit(url + PATH, { viewport: { width: 360, height: 700 } });
  await seedHostile(store);
  await tile(page, 'store-1', 'failed').press('Home');
  expect(await page.locator('#inspector').innerText()).toContain(HOSTILE);
  for (const leave of [() => page.goto(url), () => page.goto(`${url}/clusters/store-1`), () => undefined]) {
    expect(await page.locator('main').innerText()).toContain(HOSTILE);
    expect(await page.locator('main img, main script, aside img').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    await leave();
  }
});

it.each(['light', 'dark'] as const)('is %s when the system is', async (colorScheme) => {
  const page = await visit((await serve()).url, { colorScheme });
  const [ink, paper] = await page.evaluate(() => {
    const { color, backgroundColor } = getComputedStyle(document.body);
    return [color, backgroundColor].map((colour) => Number(/\d+/.exec(colour)));
  });
  expect((Number(paper) - Number(ink)) * (colorScheme === 'light' ? 1 : -1)).toBeGreaterThan(200);
});

it('signs in from a link to a rollout, and out again', async () => {
  const oauth = await startOAuth();
  onTestFinished(oauth.close);
  const { store, url } = await serve({ signIn: oauth.signIn() });
  await seedFleet(store, { size: 3 });
  const page = await visit(url + PATH);
  await page.getByRole('link', { name: 'Sign in with GitHub' }).click();
  await live(page);
  expect([page.url(), await page.evaluate(() => document.cookie)]).toEqual([url + PATH, '']);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('link', { name: 'Sign in with GitHub' }).waitFor();
  expect(await page.context().cookies()).toEqual([]);
});

const ASSETS_SOURCE = join(import.meta.dirname, '../../src/web/page/assets.ts');

async function bundledAssets() {
  const folder = await mkdtemp(join(tmpdir(), 'rollwave-page-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const outfile = join(folder, 'assets.mjs');
  await build({ entryPoints: [ASSETS_SOURCE], outfile, bundle: true, minify: true, format: 'esm', platform: 'node' });
  return import(outfile);
}

it.each([
  ['a minifying bundler', bundledAssets],
  ['tsx', () => tsImport(ASSETS_SOURCE, import.meta.url)],
])('has a script that works after %s', async (_, load) => {
  const { body, type } = (await load()).ASSETS.script;
  const { store, url } = await serve();
  await seedFleet(store, { size: 3 });
  const page = await visit('about:blank');
  await page.route('**/*.js', (route) => route.fulfill({ body, contentType: type }));
  await page.goto(url + PATH);
  await tile(page, 'store-1', 'succeeded').focus();
  await seedFleet(store, { size: 3, entry: () => failing('Crashed.') });
  await tile(page, 'store-1', 'failed').press('ArrowDown');
  expect(await page.locator('#inspector').innerText()).toMatch(/store-2.*Crashed/);
});
