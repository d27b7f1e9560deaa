import { z } from 'zod';
import { COMMENT_TAG, type CommentEdit, type PullRequests } from '../ports/github.ts';
import { cutBytes } from '../report/text.ts';
import type { Api } from './api.ts';
import { GITHUB_LIMITS } from './limits.ts';

const commentSchema = z.object({
  id: z.number(),
  body: z.string().default(''),
  user: z.object({ login: z.string(), type: z.string() }).nullable(),
  performed_via_github_app: z.object({ id: z.number() }).nullish(),
});
type Comment = z.infer<typeof commentSchema>;

export function createComments(api: Api, appId: number | undefined): Pick<PullRequests, 'comment' | 'editComment'> {
  let ownLogin: string | undefined;

  /** Anyone can paste a marker, and a person who is signed in through the App also writes "via" it. */
  async function findOwn(comments: Comment[]): Promise<Comment | undefined> {
    if (comments.length === 0) return undefined;
    if (appId !== undefined) {
      return comments.find(({ user, performed_via_github_app: app }) => user?.type === 'Bot' && app?.id === appId);
    }
    ownLogin ??= (await api.call('GET /user', {}, z.object({ login: z.string() }))).login;
    return comments.find(({ user }) => user?.login === ownLogin);
  }

  async function editComment(pullRequest: number, marker: string, edit: CommentEdit): Promise<void> {
    // The tag comes first, so that neither a cut nor an open code fence can swallow it.
    const tag = `${COMMENT_TAG}${encodeURIComponent(marker)} -->`;
    const path = '/repos/{owner}/{repo}/issues/{issue_number}/comments';
    const comments = await api.list(`GET ${path}`, { issue_number: pullRequest }, z.array(commentSchema));
    const own = await findOwn(comments.filter((comment) => comment.body.startsWith(tag)));
    const text = await edit(own?.body.slice(tag.length).replace(/^\r?\n/, ''));
    if (text === undefined) return;
    const body = cutBytes(`${tag}\n${text}`, GITHUB_LIMITS.textBytes);
    if (!own) {
      await api.call(`POST ${path}`, { issue_number: pullRequest, body }, commentSchema);
    } else if (own.body.trimEnd() !== body.trimEnd()) {
      const route = 'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}';
      await api.call(route, { comment_id: own.id, body }, commentSchema);
    }
  }

  return { editComment, comment: (pullRequest, marker, text) => editComment(pullRequest, marker, async () => text) };
}
