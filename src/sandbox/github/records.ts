import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../ports/system.ts';

export const actionSchema = z.object({
  identifier: z.string().max(20),
  label: z.string().refine((text) => [...text].length <= 20, 'is over 20 characters'),
  description: z.string().refine((text) => [...text].length <= 40, 'is over 40 characters'),
});

const checkRunSchema = z.object({
  id: z.number(),
  commit: z.string(),
  name: z.string(),
  externalId: z.string(),
  /** This is the status of an unfinished run, or else its conclusion. */
  state: z.string(),
  completed: z.boolean(),
  title: z.string(),
  summary: z.string(),
  detailsUrl: z.string().optional(),
  buttons: z.array(actionSchema),
  annotations: z.array(z.object({ file: z.string(), line: z.number(), level: z.string(), message: z.string() })),
  createdAt: z.number(),
});

const statusSchema = z.object({
  id: z.number(),
  commit: z.string(),
  context: z.string(),
  state: z.string(),
  description: z.string(),
  targetUrl: z.string().optional(),
});

const commentSchema = z.object({
  id: z.number(),
  pullRequest: z.number(),
  login: z.string(),
  body: z.string(),
  createdAt: z.number(),
});

const pullRequestSchema = z.object({
  number: z.number(),
  title: z.string(),
  body: z.string(),
  author: z.string(),
  branch: z.string(),
  head: z.string(),
  base: z.string().optional(),
  state: z.enum(['open', 'closed']),
  merged: z.object({ commit: z.string(), at: z.number() }).optional(),
});

const recordsSchema = z.object({
  checkRuns: z.array(checkRunSchema),
  statuses: z.array(statusSchema),
  comments: z.array(commentSchema),
  pullRequests: z.array(pullRequestSchema),
});

export type CheckRunRecord = z.infer<typeof checkRunSchema>;
export type CommentRecord = z.infer<typeof commentSchema>;
export type PullRequestRecord = z.infer<typeof pullRequestSchema>;
/** GitHub keeps these outside git. Each list is in order of creation, and ids count from 1. */
export type Records = z.infer<typeof recordsSchema>;

export function loadRecords(file: string | undefined): Records {
  if (file === undefined || !existsSync(file)) return { checkRuns: [], statuses: [], comments: [], pullRequests: [] };
  try {
    return recordsSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch (error) {
    const cause = error instanceof z.ZodError ? 'it holds something else' : messageOf(error);
    throw new Error(`Cannot read the stand-in's checks from ${file}: ${cause}. Move it away to start without them.`);
  }
}

/** Replaces the file in one step, so that a kill leaves the old records or the new. */
export function saveRecords(file: string | undefined, records: Records): void {
  if (file === undefined) return;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.new`, JSON.stringify(records));
  renameSync(`${file}.new`, file);
}
