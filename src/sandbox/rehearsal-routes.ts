import { Hono } from 'hono';
import { z } from 'zod';
import { refuse } from '../web/failure.ts';
import { checked, jsonFrom, limitBody } from '../web/input.ts';
import type { SandboxGitHub } from './github/github.ts';
import { LOCAL_LOGIN, longText } from './github/site.ts';
import type { CommentOutcome, Replies } from './replies.ts';

const BODY_BYTES = 256 * 1024;

const personSchema = z.strictObject({
  login: z
    .string()
    .regex(/^[\w-]{1,39}$/, 'Give --as a GitHub login, such as alice. A team goes in --team.')
    .refine((login) => login.toLowerCase() !== LOCAL_LOGIN, `You are ${LOCAL_LOGIN} without --as. Name someone else.`),
  teams: z.array(z.string().regex(/^[\w-]+\/\w[\w.-]*$/, 'Write --team as ORG/TEAM, such as acme/release.')),
  canWrite: z.boolean(),
});

const commentSchema = z.strictObject({
  body: longText.min(1),
  pullRequest: z.int().optional(),
  person: personSchema.optional(),
});

export type Person = z.infer<typeof personSchema>;

export interface PostedComment {
  id: number;
  pullRequest: number;
  title: string;
  login: string;
}

const NO_COMMAND: CommentOutcome = { done: true, replies: [], events: [], turnedAway: true };

/**
 * Lets the user of `dev` play the people on its stand-in for GitHub. Rollwave then asks the stand-in about them, as it
 * would ask GitHub. Only the sandbox serves these routes.
 */
export function rehearsalRoutes(github: SandboxGitHub, replies: Replies): Hono {
  function introduce({ login, teams, canWrite }: Person): string {
    github.setPermission(login, canWrite ? 'write' : 'read');
    github.setTeamsOf(login, teams);
    return login;
  }
  introduce({ login: LOCAL_LOGIN, teams: [], canWrite: true });

  return new Hono()
    .use(limitBody(BODY_BYTES))
    .post('/tokens', async (c) => {
      const login = introduce(checked(personSchema, jsonFrom(await c.req.text())));
      return c.json({ token: github.userToken(login) }, 201);
    })
    .post('/comments', async (c) => {
      const { body, pullRequest: asked, person } = checked(commentSchema, jsonFrom(await c.req.text()));
      const last = (await github.lastMerged()) ?? refuse(409, 'The repo has no commit to comment on. Make one first.');
      const pullRequest = asked ?? last;
      const { title } =
        github.pullRequests[pullRequest - 1] ??
        refuse(400, `There is no pull request #${pullRequest}. The last commit is #${last}.`);
      const login = person ? introduce(person) : LOCAL_LOGIN;
      const id = github.comments.length + 1;
      await github.comment(pullRequest, login, body);
      return c.json({ id, pullRequest, title, login } satisfies PostedComment, 201);
    })
    .get('/comments/:id', async (c) => {
      const comment = github.comments[Number(c.req.param('id')) - 1] ?? refuse(400, 'There is no such comment.');
      return c.json((await replies.to(comment)) ?? NO_COMMAND);
    });
}
