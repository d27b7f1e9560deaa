import type { Context } from 'hono';
import { z } from 'zod';
import type { Clock } from '../../ports/system.ts';
import { refuse } from '../../web/failure.ts';
import type { GitCommit, GitRepo } from './git-repo.ts';
import type { Records } from './records.ts';

export const OWNER = 'sandbox';
export const REPO = 'config';
export const APP_ID = 1;
export const APP_LOGIN = 'rollwave[bot]';
/** This is the user of `dev`, who is in every team. */
export const LOCAL_LOGIN = 'local';

export type Permission = 'admin' | 'maintain' | 'write' | 'triage' | 'read' | 'none';
export type AppPermission = 'checks' | 'contents' | 'members' | 'pull_requests' | 'statuses';

/** Set a field to make GitHub misbehave, and unset it to recover. */
export interface Faults {
  outage?: boolean;
  rateLimit?: { kind: 'primary' | 'secondary'; until: number };
  /** A listing with more entries than this is cut short. */
  treeEntries?: number;
  /** A commit lists no merged pull request, as happens for a while after a merge. */
  unlinkedMerges?: boolean;
  /** A pull request does not name its merge commit yet either. */
  unrecordedMerges?: boolean;
  /** What builds a diff gets this status, as it does if the diff is large. */
  largeDiffs?: 422 | 500;
  /** Every request whose path and query match gets this status. */
  failing?: { url: RegExp; status: 422 | 500 };
  /** A new installation token gets this status for a while. */
  tokenLag?: { status: 401 | 403 | 404; ms: number };
  /** The repo has been renamed or transferred from this `owner/name`. */
  formerName?: string;
  ipAllowList?: boolean;
  appNotInstalled?: boolean;
  /** The App was not given this permission. */
  withheld?: AppPermission;
}

export interface SeenRequest {
  method: string;
  /** The query is included, and nothing is unescaped. */
  url: string;
  body: string;
}

export interface Site {
  git: GitRepo;
  branch: string;
  clock: Pick<Clock, 'now'>;
  installationId: number;
  isPublic: boolean;
  /** A commit that is made straight on the branch counts as a merged pull request. */
  commitsArePullRequests?: boolean;
  records: Records;
  save(): void;
  faults: Faults;
  counts: Record<'requests' | 'writes' | 'blobReads' | 'treeReads' | 'notModified', number>;
  onRequest?: (request: SeenRequest) => void;
  tokens: Map<string, { login: string; issuedAt: number; expiresAt: number }>;
  /** The key is a login in lower case. */
  permissions: Map<string, Permission>;
  /** The key is `org/team/login` in lower case. */
  memberships: Map<string, 'active' | 'pending'>;
}

export interface Env {
  Variables: { login: string };
}

export function found<T>(value: T | undefined): T {
  return value ?? refuse(404, 'Not Found');
}

export async function knownCommit(site: Site, id: string): Promise<GitCommit> {
  return (await site.git.commit(id)) ?? refuse(422, `No commit found for SHA: ${id}`);
}

export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => refuse(400, 'Problems parsing JSON')));
  return parsed.success ? parsed.data : refuse(422, `Validation Failed: ${z.prettifyError(parsed.error)}`);
}

export const longText = z.string().refine((text) => Buffer.byteLength(text) <= 65_535, 'is over 65535 bytes');

export function pageOf<T>(c: Context, items: T[]): T[] {
  const size = Math.min(Number(c.req.query('per_page')) || 30, 100);
  const page = Number(c.req.query('page')) || 1;
  if (items.length > page * size) {
    const next = new URL(c.req.url);
    next.searchParams.set('page', `${page + 1}`);
    c.header('link', `<${next}>; rel="next"`);
  }
  return items.slice((page - 1) * size, page * size);
}
