import type { CheckRunRecord, CommentRecord, PullRequestRecord } from './records.ts';
import { APP_ID, APP_LOGIN, OWNER, REPO, type Site } from './site.ts';

/** The shapes are JSON as GitHub sends it in replies and webhooks, without the fields that Rollwave never reads. */
export type Shape = Record<string, unknown>;

export function timestamp(at: number): string {
  return new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function userShape(login: string): Shape {
  return { login, type: login.endsWith('[bot]') ? 'Bot' : 'User' };
}

export function repositoryShape({ branch }: Site): Shape {
  const owner = { login: OWNER, type: 'Organization' };
  return { id: 1, name: REPO, full_name: `${OWNER}/${REPO}`, private: true, owner, default_branch: branch };
}

export function checkSuiteShape({ branch }: Site, commit: string): Shape {
  return { id: 1, head_sha: commit, head_branch: branch, app: { id: APP_ID } };
}

export function checkRunShape(site: Site, run: CheckRunRecord): Shape {
  return {
    id: run.id,
    name: run.name,
    head_sha: run.commit,
    external_id: run.externalId,
    status: run.completed ? 'completed' : run.state,
    conclusion: run.completed ? run.state : null,
    started_at: timestamp(run.createdAt),
    details_url: run.detailsUrl ?? null,
    output: { title: run.title, summary: run.summary, annotations_count: run.annotations.length },
    check_suite: checkSuiteShape(site, run.commit),
    app: { id: APP_ID },
  };
}

export function commentShape({ id, body, login, createdAt }: CommentRecord): Shape {
  const app = login === APP_LOGIN ? { id: APP_ID } : null;
  return { id, body, user: userShape(login), created_at: timestamp(createdAt), performed_via_github_app: app };
}

export function pullRequestShape(site: Site, pull: PullRequestRecord): Shape {
  const repo = repositoryShape(site);
  return {
    id: pull.number,
    number: pull.number,
    state: pull.state,
    title: pull.title,
    body: pull.body,
    user: userShape(pull.author),
    draft: false,
    merged: pull.merged !== undefined,
    merged_at: pull.merged ? timestamp(pull.merged.at) : null,
    merge_commit_sha: pull.merged?.commit ?? null,
    head: { ref: pull.branch, sha: pull.head, repo },
    base: { ref: site.branch, sha: pull.base ?? null, repo },
  };
}

export function issueShape({ number, title, state, author, merged }: PullRequestRecord): Shape {
  return {
    number,
    title,
    state,
    user: userShape(author),
    pull_request: { merged_at: merged ? timestamp(merged.at) : null },
  };
}
