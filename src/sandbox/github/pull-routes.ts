import { Hono } from 'hono';
import { z } from 'zod';
import { refuse } from '../../web/failure.ts';
import type { PullRequests } from './pull-requests.ts';
import { commentShape, pullRequestShape } from './shapes.ts';
import { bodyOf, type Env, found, knownCommit, longText, OWNER, pageOf, type Site } from './site.ts';

const commentBody = z.object({ body: longText.min(1) });

export function pullRoutes(site: Site, pulls: PullRequests): Hono<Env> {
  const { git, records } = site;
  const pullBody = z.object({
    title: z.string().min(1),
    body: longText.default(''),
    head: z.string(),
    base: z.literal(site.branch),
  });

  return new Hono<Env>()
    .get('/pulls', (c) => {
      const { state = 'open', head } = c.req.query();
      // GitHub ignores a `head` that names no owner.
      const matches = records.pullRequests
        .filter((pull) => state === 'all' || pull.state === state)
        .filter((pull) => !head?.includes(':') || head === `${OWNER}:${pull.branch}`);
      return c.json(pageOf(c, matches.toReversed()).map((pull) => pullRequestShape(site, pull)));
    })
    .get('/pulls/:number', (c) => c.json(pullRequestShape(site, pulls.get(Number(c.req.param('number'))))))
    .post('/pulls', async (c) => {
      const { title, body, head: branch } = await bodyOf(c, pullBody);
      const [head, base] = [await git.tip(branch), await git.tip(site.branch)];
      if (!head || !base) refuse(422, 'Validation Failed: head or base is invalid');
      if ((await git.mergeBase(base, head)) === head) refuse(422, `No commits between ${site.branch} and ${branch}`);
      if (records.pullRequests.some((pull) => pull.branch === branch && pull.state === 'open')) {
        refuse(422, `A pull request already exists for ${OWNER}:${branch}.`);
      }
      const { record } = pulls.add({ title, body, author: c.var.login, branch, head, base });
      return c.json(pullRequestShape(site, record), 201);
    })
    .get('/commits/:sha/pulls', async (c) => {
      const { id } = await knownCommit(site, c.req.param('sha'));
      if (site.commitsArePullRequests) await pulls.mergedAs(id);
      const matches = records.pullRequests.filter(
        (pull) => (pull.merged?.commit === id && !site.faults.unlinkedMerges) || pull.head === id,
      );
      return c.json(pageOf(c, matches).map((pull) => pullRequestShape(site, pull)));
    })
    .get('/issues/:number/comments', (c) => {
      const { number } = pulls.get(Number(c.req.param('number')));
      const comments = records.comments.filter(({ pullRequest }) => pullRequest === number);
      return c.json(pageOf(c, comments).map(commentShape));
    })
    .post('/issues/:number/comments', async (c) => {
      const { body } = await bodyOf(c, commentBody);
      return c.json(commentShape(pulls.comment(Number(c.req.param('number')), c.var.login, body).record), 201);
    })
    .patch('/issues/comments/:id', async (c) => {
      const comment = found(records.comments[Number(c.req.param('id')) - 1]);
      comment.body = (await bodyOf(c, commentBody)).body;
      return c.json(commentShape(comment));
    });
}
