import { describe, expect, test } from 'vitest';
import { canaryFirst, deployment, perGroup, placement, rollout, tagOf } from '../support/config-files.ts';
import { FILES, onV1, Story } from '../support/story.ts';

const groups = { canary: ['lab'], prod: ['p1'] };
const gated = perGroup(canaryFirst, { requireApproval: ['prod'] });

/** One pull request has brought v2 of each rollout to the canary, and each waits for approval. */
async function waiting(keys = ['apps/web', 'apps/cart']) {
  const story = new Story({ groups, strategy: gated });
  const files = (tag: string) =>
    Object.fromEntries(
      keys.flatMap((key): [string, object][] => {
        const [namespace = '', name = ''] = key.split('/');
        return [
          [
            `rollouts/${namespace}/placement.json`,
            { ...placement(['canary', 'prod']), metadata: { name: 'stores', namespace } },
          ],
          [`rollouts/${key}/rollout.json`, { ...rollout(gated), metadata: { name, namespace } }],
          [`rollouts/${key}/manifests/app.json`, deployment(tag, `${namespace}-${name}`)],
        ];
      }),
    );
  await story.merge(files('v1'));
  await story.wait('1m');
  for (const key of keys) await story.comment(`/rollwave approve ${key}`);
  await story.wait('1m');
  const merged = await story.merge(files('v2'));
  await story.wait('1m');
  story.github.comments.length = 0;
  const tagsOn = (cluster: string) =>
    keys.map((key) =>
      tagOf(story.hub.list('ManifestWork', cluster).find(({ metadata }) => metadata.name === key.replace('/', '.'))),
    );
  expect([tagsOn('lab'), tagsOn('p1')]).toEqual([keys.map(() => 'v2'), keys.map(() => 'v1')]);
  const answers = () => story.github.comments.map(({ body }) => body);
  async function say(text: string) {
    const redeliver = await story.comment(text);
    await story.wait('1m');
    return redeliver;
  }
  async function send(body: string, more: object) {
    const user = { login: 'on-call', type: 'User' };
    const comment = { id: 900, body, user, created_at: new Date(story.clock.now()).toISOString() };
    const issue = { number: merged.pullRequest, pull_request: {} };
    await story.webhook('issue_comment', { action: 'created', issue, comment, sender: user, ...more });
    await story.wait('1m');
  }
  return { story, tagsOn, answers, say, send };
}

describe('a command acts on no more than its words name', () => {
  test.each([
    ['abort web', 'Did you mean `apps/web`?'],
    ['abort "web"', 'Did you mean `apps/web`?'],
    ['abort Cart, it is broken', 'Did you mean `apps/cart`?'],
    ['abort crat is broken', 'Did you mean `apps/cart`?'],
    ['abort frontend', 'one of `apps/cart`, `apps/web`'],
    ['abort errors are up in apps/web today', 'Did you mean `apps/web`?'],
    ['abort only the cart please', 'Did you mean `apps/cart`?'],
    ['abort apps/web and cart', 'Did you mean `apps/cart`?'],
    ['abort --help', '| `/rollwave skip'],
    ['abort help', 'request for help'],
    ['abort -p apps/web', '`-p` looks like an option'],
    ['abort apps/web —dry-run', 'looks like an option'],
    ['abort apps/web 2', 'number of a run'],
    ['abort for now; /rollwave retry', 'a line of its own'],
    ['approve apps/web --all', 'looks like an option'],
    ['expedite cart is down', 'Did you mean `apps/cart`?'],
  ])('"%s" gets a question and moves nothing', async (text, question) => {
    const { tagsOn, answers, say } = await waiting();
    await say(`/rollwave ${text}`);
    expect([tagsOn('lab'), tagsOn('p1')]).toEqual([
      ['v2', 'v2'],
      ['v1', 'v1'],
    ]);
    expect(answers()).toEqual([expect.stringContaining(question)]);
  });

  test.each([
    ['abort', ['v1', 'v1']],
    ['abort errors are up', ['v1', 'v1']],
    ['abort apps/web apps/cart', ['v1', 'v1']],
    ['abort apps/web flaky', ['v1', 'v2']],
    ['abort Apps/Web: web is down', ['v1', 'v2']],
    ['abort apps/web "it breaks cart with --force"', ['v1', 'v2']],
  ])('"%s" leaves the canary on %j', async (text, tags) => {
    const { tagsOn, say } = await waiting();
    await say(`/rollwave ${text}`);
    expect(tagsOn('lab')).toEqual(tags);
  });

  test('a name that two namespaces share gets both as the choices', async () => {
    const { tagsOn, answers, say } = await waiting(['apps/web', 'edge/web']);
    await say('/rollwave abort web');
    expect([tagsOn('lab'), answers()]).toEqual([['v2', 'v2'], [expect.stringContaining('`apps/web`, `edge/web`')]]);
  });

  test('resume with a bare name resumes nothing', async () => {
    const { tagsOn, say } = await waiting();
    await say('/rollwave pause\n/rollwave approve apps/web\n/rollwave approve apps/cart');
    await say('/rollwave resume web');
    expect(tagsOn('p1')).toEqual(['v1', 'v1']);
    await say('/rollwave resume apps/web');
    expect(tagsOn('p1')).toEqual(['v2', 'v1']);
  });

  test("the name of another pull request's rollout does not abort this one's only rollout, but its own does", async () => {
    const { story, tagsOn, say } = await waiting();
    await story.merge({ 'rollouts/apps/web/manifests/app.json': deployment('v3', 'apps-web') });
    await story.wait('1m');
    await say('/rollwave abort cart');
    expect([tagsOn('lab'), story.answer]).toEqual([['v3', 'v2'], expect.stringContaining('`apps/cart`')]);
    await say('/rollwave abort web');
    expect(tagsOn('lab')).toEqual(['v1', 'v2']);
  });

  test.each(['abort', 'retry'])("%s on a queued run's pull request is for that run", async (action) => {
    const story = await onV1({ groups, strategy: gated, spec: { onNewRevision: 'Queue' } });
    await story.release('v2');
    await story.wait('1m');
    await story.merge({ [FILES.manifest]: deployment('v3') });
    await story.wait('1m');
    const { queued } = await story.view(story.key);
    await story.comment(`/rollwave ${action}`);
    await story.wait('1m');
    const { events } = await story.view(story.key);
    expect([queued?.number, events.find(({ command }) => command?.action === action)?.run]).toEqual([3, 3]);
    expect(story.writes).toEqual(['lab=v2']);
  });
});

describe('every line that looks like a command is carried out or answered', () => {
  test.each([
    '`/rollwave approve apps/web`',
    '```sh\n/rollwave approve apps/web\n```',
    '   /rollwave approve apps/web',
    '- `/rollwave approve apps/web`',
    '1. /rollwave approve apps/web',
    '**/rollwave approve apps/web**',
    '/Rollwave APPROVE apps/web',
    '\u00a0/rollwave\u00a0approve\u00a0apps/web\u200b',
    'The canary looks fine.\r\n\r\n/rollwave approve apps/web\r\nThanks!',
    '> /rollwave approve apps/cart\n\n/rollwave approve apps/web',
  ])('%j is carried out', async (text) => {
    const { tagsOn, answers, say } = await waiting();
    await say(text);
    expect([tagsOn('p1'), answers()]).toEqual([['v2', 'v1'], [expect.stringContaining('accepted')]]);
  });

  test.each([
    ['Should we /rollwave abort here?', 'start a line'],
    ['`/rollwave abort apps/web` would undo `v2`', 'start a line'],
    ['If it fails, send:\n```\n/rollwave abort\n```', 'start a line'],
    ['The manual has:\n````md\n```\n/rollwave abort\n```\n````', 'start a line'],
    ['Our options:\n- /rollwave abort', 'start a line'],
    ['- [ ] /rollwave abort', 'start a line'],
    ['> They wrote\n/rollwave abort', 'start a line'],
    ['@rollwave abort', 'start a line'],
    ['rollwave abort', 'start a line'],
    ['/rollwave rollback', '`rollback` is not a command'],
    [`/rollwave abort ${'very '.repeat(250)}bad`, '1000 characters at most'],
  ])('%j is only answered', async (text, answer) => {
    const { tagsOn, answers, say } = await waiting();
    await say(text);
    expect([tagsOn('lab'), answers()]).toEqual([['v2', 'v2'], [expect.stringContaining(answer)]]);
  });

  test('two lines approve two rollouts, a third is answered, and a redelivery adds nothing', async () => {
    const { story, tagsOn, answers, say } = await waiting();
    const redeliver = await say('/rollwave approve apps/web\r\n/rollwave promote\r\n/rollwave approve apps/cart');
    expect(tagsOn('p1')).toEqual(['v2', 'v2']);
    const first = answers();
    expect(first.toSorted()).toEqual([
      expect.stringContaining('`promote` is not a command'),
      expect.stringMatching(/apps\/cart.*accepted/),
      expect.stringMatching(/apps\/web.*accepted/),
    ]);
    await redeliver();
    await story.wait('1m');
    expect(answers()).toEqual(first);
  });

  test('several lines for one rollout take effect in order', async () => {
    const { tagsOn, answers, say } = await waiting(['apps/web']);
    await say('/rollwave pause\n/rollwave approve\n/rollwave resume');
    expect([tagsOn('p1'), answers().map((body) => /`(\w+)` from .* accepted/.exec(body)?.[1])]).toEqual([
      ['v2'],
      ['pause', 'approve', 'resume'],
    ]);
  });

  test('a flood of lines gives ten commands and one short answer for the rest', async () => {
    const { tagsOn, answers, say } = await waiting(['apps/web']);
    await say('/rollwave pause\n'.repeat(10) + '/rollwave abort\n'.repeat(2_000));
    const others = answers().filter((body) => !body.includes('accepted'));
    expect([tagsOn('lab'), answers().length]).toEqual([['v2'], 11]);
    expect(others).toEqual([expect.stringMatching(/^.{0,200}10 commands at most[\s\S]{0,200}$/)]);
  });

  test('an edit is answered if it adds a command, and never acts', async () => {
    const { tagsOn, answers, send } = await waiting();
    const edit = (from: string) => ({ action: 'edited', changes: { body: { from } } });
    await send('/rollwave abort\nSorry!', edit('/rollwave abort\nSory!'));
    expect(answers()).toEqual([]);
    await send('/rollwave abort', edit('/rollwave abrot'));
    expect([tagsOn('lab'), answers()]).toEqual([['v2', 'v2'], [expect.stringContaining('Write a new comment')]]);
  });

  test('a comment on an issue or an open pull request is answered there', async () => {
    const { story, tagsOn, send } = await waiting();
    await send('/rollwave abort', { issue: { number: 77 } });
    const { number } = story.github.openPullRequest({ files: {} });
    await story.comment('/rollwave abort', { on: { pullRequest: number } });
    await story.wait('1m');
    expect(tagsOn('lab')).toEqual(['v2', 'v2']);
    expect(story.github.comments).toMatchObject([
      { pullRequest: 77, body: expect.stringContaining('This is an issue') },
      { pullRequest: number, body: expect.stringContaining('not merged') },
    ]);
  });

  test("quotations, paths and Rollwave's own comments under a person's token neither act nor get an answer", async () => {
    const { story, tagsOn, answers, say } = await waiting();
    await say('/rollwave help');
    const help = story.answer;
    for (const text of [
      `<!-- rollwave:request-1 -->\n${help}\n\n/rollwave abort`,
      '> /rollwave abort\n\nWhy?',
      '<blockquote>\n/rollwave abort\n</blockquote>',
      '<!--\n/rollwave abort\n-->\nLooks good.',
      'Why?\n\n-----Original Message-----\n/rollwave abort',
      'See acme/rollwave help pages, and /rollwave/webhook-secret.',
    ])
      await say(text);
    expect([tagsOn('lab'), answers()]).toEqual([['v2', 'v2'], [help]]);
  });
});
