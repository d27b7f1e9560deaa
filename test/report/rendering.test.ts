import { describe, expect, it } from 'vitest';
import { nextSteps } from '../../src/core/view/next-steps.ts';
import { formatCheckId, parseCheckId } from '../../src/report/check-id.ts';
import { configCheck } from '../../src/report/config-check.ts';
import { runChecks } from '../../src/report/run-checks.ts';
import { renderHistory, renderOverview, renderRollout } from '../../src/report/terminal.ts';
import { cutBytes, markdownBlock, markdownCode, markdownText, plainText, slackText } from '../../src/report/text.ts';
import { answer, CHANGE, gate, ROLLOUT, run, START, view, wave } from './views.ts';

const LONGEST = `${'n'.repeat(63)}/${'r'.repeat(253)}`;
const checksOf = (...args: Parameters<typeof runChecks>) => runChecks(...args).map(({ check }) => check);

describe('check ids', () => {
  it.each([{}, { wave: 'w1' }, { wave: 'w1', gate: 'stores/eu&west=1' }, { gate: 'fleet:12' }] as const)(
    'recovers %o with the longest rollout name',
    (part) => {
      const id = { rollout: LONGEST, run: 12, ...part };
      expect(parseCheckId(formatCheckId(id))).toEqual(id);
    },
  );

  it.each(['', 'config', 'a/b', 'a/b?run=x', 'a/b?run=1&other=2', 'a/b/c?run=1'])(
    'does not take %j for one',
    (text) => {
      expect(parseCheckId(text)).toBeUndefined();
    },
  );
});

describe('outside text', () => {
  it('has no mention, reference, link, HTML or cell break in Markdown', () => {
    const text = markdownText('@on-call #12 GH-3 https://example.com www.example.com [a](b) <b> x|y\n# z');
    expect(text).not.toMatch(/@o|#1|GH-3|:\/\/|www\.|\n|(?<!\\)[[<|#]/);
    expect(markdownText('store-1 is not ready.')).toBe('store-1 is not ready.');
  });

  it('cannot close its code span or block', () => {
    expect(markdownCode('a`b')).toBe('`` a`b ``');
    expect(markdownBlock('```\nx')).toBe('````\n```\nx\n````');
  });

  it('has no mention or link in Slack, and no control or bidi character in a terminal', () => {
    expect(slackText('<!channel> @here <https://example.com|x>')).not.toMatch(/[<>]|@here|:\/\//);
    expect(plainText('a\u001b[2J\u202eb\r\nc')).toBe('a\uFFFD[2J\uFFFDb c');
  });

  it('is cut by bytes, between characters', () => {
    expect(cutBytes('😀😀😀', 11)).toBe('😀😀…');
    expect(cutBytes('😀😀😀', 10)).toBe('😀…');
  });
});

describe('checks', () => {
  it('names one for the run and one for each wave, with failures first and a link', () => {
    const waves = [wave(1, 'failed', ['succeeded', 'failed']), wave(2, 'notReached', ['waiting'])];
    const checks = checksOf(run(waves, { phase: 'halted', status: 'Failed' }), { publicUrl: 'https://example.com/' });
    expect(checks.map(({ name, state, buttons }) => [name, state, buttons?.[0]?.identifier])).toEqual([
      ['rollwave / apps/storefront', 'failure', 'retry'],
      ['rollwave / apps/storefront / wave 1: canary', 'failure', 'retry'],
      ['rollwave / apps/storefront / wave 2: region-2', 'skipped', undefined],
    ]);
    expect(checks[1].summary).toMatch(/store-1-1.*ImagePullBackOff.*\n.*store-1-0/);
    expect(checks[0].detailsUrl).toBe('https://example.com/rollouts/apps/storefront');
  });

  it('puts Approve, with its gate, on the wave that waits, and says when a hold ends', () => {
    const holds = [{ kind: 'window' as const, reason: 'Closed', until: START }];
    const [, check] = checksOf(run([wave(1, 'waiting', ['waiting'], { holds })]), { gates: [gate({ wave: 'w1' })] });
    expect(check.state).toBe('action_required');
    expect(parseCheckId(check.externalId)).toMatchObject({ wave: 'w1', gate: 'g1' });
    expect(check.summary).toContain('`/rollwave approve apps/storefront g1`');
    expect(check.summary).toContain('until 2027-01-04 09:00:00 UTC');
  });

  it('fits every limit with exact totals, whatever the size of the fleet and of its texts', () => {
    const reason = '@#é|'.repeat(300);
    const many = <T>(length: number, make: (at: number) => T) => Array.from({ length }, (_, at) => make(at));
    const clusters = many(3_500, (at) => ({
      name: `${at}`.padStart(63, 'c'),
      state: 'failed' as const,
      revision: null,
      reason,
    }));
    const holds = many(50, () => ({ kind: 'window' as const, reason }));
    const waves = many(100, (at) =>
      wave(at + 1, 'running', ['waiting'], { name: reason, holds, ...(at === 0 && { clusters }) }),
    );
    const checks = checksOf(run(waves, { rollout: LONGEST, message: reason, holds }), {
      gates: many(50, () => gate({ wave: 'w1', reason, approvers: [reason] })),
      answers: many(50, (at) => answer(at, START, reason)),
      notes: many(50, () => reason),
    });
    expect(new Set(checks.map(({ name }) => name)).size).toBe(31);
    expect(checks.at(-1)?.summary).toContain('71 clusters');
    for (const { name, summary } of checks) {
      expect(name.length).toBeLessThanOrEqual(255);
      expect(Buffer.byteLength(summary)).toBeLessThanOrEqual(65_535);
    }
    for (const { summary } of checks.slice(0, 2)) {
      const listed = summary.match(/\*\*failed\*\*/g)?.length ?? 0;
      expect(listed).toBeGreaterThan(10);
      expect(summary).toContain(`${3_500 - listed} more not listed`);
    }
  });

  it('fails the config check with place, cause and fix, and otherwise lists what changed', () => {
    const result = { change: CHANGE, problems: [], changed: [ROLLOUT], removed: [], kept: [] };
    expect(configCheck(result)).toMatchObject({ state: 'success', summary: expect.stringContaining(ROLLOUT) });
    const problem = { file: 'rollouts/a.yaml', line: 4, cause: 'Unknown field', fix: 'Remove it' };
    const check = configCheck({ ...result, problems: Array(5_000).fill(problem) });
    expect(check.state).toBe('failure');
    expect(check.summary).toContain('| `rollouts/a.yaml:4` | Unknown field | Remove it |');
    expect(Buffer.byteLength(check.summary)).toBeLessThanOrEqual(65_535);
    expect(check.annotations).toHaveLength(50);
  });
});

describe('the terminal', () => {
  const holds = [{ kind: 'window' as const, reason: 'Closed', until: START + 3_600_000 }];
  const current = run([
    wave(1, 'passed', ['succeeded']),
    wave(2, 'running', ['failed', 'soaking', 'succeeded', 'waiting']),
    wave(3, 'waiting', ['waiting'], { holds }),
  ]);
  const history = [{ number: 2, hash: 'b2'.repeat(8), change: CHANGE, files: [], outcome: 'running' as const, run: 1 }];
  const shown = view(current, {
    history,
    gates: [gate()],
    notes: ['Drift\u001b[2J'],
    events: [answer(1, START, 'No.')],
  });

  it('shows waves, failures, holds, gates and notes', () => {
    const waits = { cause: 'approval' as const, reason: 'Needs a yes.', run: 1, gate: gate() };
    const status = {
      ...shown,
      ...{ observedAt: START, stale: false, now: { counts: { total: 0 }, clusters: [] } },
      nextSteps: nextSteps([waits], ROLLOUT, { index: undefined }),
    };
    expect(renderRollout(status, { now: START + 90_000 })).toMatchInlineSnapshot(`
      "apps/storefront  ManifestWorkRollout, no stable revision
      As of 2027-01-04 09:00:00 UTC.

      Run 1  revision 2 (b2b2b2b)  running  created 1m 30s ago
        a1a1a1a Ship v2 (#7) by developer
        Rolling out.

        ✓ 1 canary    ████████████████████  1/1  passed
        ● 2 region-2  █████×××××▒▒▒▒▒·····  1/4  running  1 failed, 1 soaking, 1 waiting, 1 succeeded
            store-2-0  failed  Deployment web: ImagePullBackOff
        ○ 3 region-3  ····················  0/1  waiting
            Held: Closed (until 2027-01-04 10:00:00 UTC)  in 58m 30s

      Needs approval: Needs a yes.
        Approvers: acme/sre.
          rollwave approve apps/storefront g1 --run 1

      Note: Drift�[2J"
    `);
  });

  it('shows revisions, then the audit trail', () => {
    expect(renderHistory(shown)).toMatchInlineSnapshot(`
      "apps/storefront  ManifestWorkRollout, no stable revision

      REVISION     OUTCOME  MERGED                   CHANGE
      2 (b2b2b2b)  running  2027-01-04 09:00:00 UTC  a1a1a1a Ship v2 (#7) by developer

      WHEN                     RUN  WHO               WHAT
      2027-01-04 09:00:00 UTC  1    on-call (button)  retry refused: No."
    `);
  });

  it('lines up the same with and without colour', () => {
    const flags = { paused: true, awaitingApproval: false, withdrawn: false };
    const summary = { ...flags, rollout: ROLLOUT, kind: '', commandable: [], approverTeams: [], digest: '' };
    const rollouts = [{ ...summary, now: { total: 6 }, run: { ...current, waves: 3, wavesPassed: 1 } }];
    const overview = {
      rollouts,
      commit: 'a1',
      problems: [],
      promotions: [],
      clusters: { total: 6 },
      observedAt: START,
    };
    const coloured = renderOverview(overview, { colour: true });
    expect(coloured).toContain('\u001b[36mrunning');
    expect(coloured.replaceAll('\u001b', '').replace(/\[\d+m/g, '')).toBe(renderOverview(overview));
  });
});
