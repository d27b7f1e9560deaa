import type { Hono } from 'hono';
import { listen } from '../../web/listen.ts';
import { createAccounts } from './accounts.ts';
import { createApp } from './app.ts';
import { type Controls, createControls } from './controls.ts';
import { GitRepo } from './git-repo.ts';
import { PullRequests } from './pull-requests.ts';
import { loadRecords, type Records, saveRecords } from './records.ts';
import { APP_ID, OWNER, REPO, type Site } from './site.ts';
import { type Delivery, Webhooks } from './webhooks.ts';

const OPERATOR = 'operator';

export interface SandboxGitHubOptions extends Pick<Site, 'clock' | 'onRequest'> {
  /** This is the top folder of a git repository, which need not have a commit yet. */
  repoDir: string;
  /** This file keeps checks, comments and pull requests across restarts. */
  stateFile?: string;
}

/** The lists and counts are live. */
export interface SandboxGitHub extends Controls, Records, Pick<Site, 'branch' | 'faults' | 'counts'> {
  url: string;
  repository: string;
  app: { appId: number; privateKey: string; installationId: number };
  /** This token is that of `operator`, an admin. Nobody else has access until `setPermission` gives it. */
  token: string;
  userToken(login: string): string;
  deliveries: Delivery[];
  close(): Promise<void>;
}

/** Serves the checked-out branch of a local git repository as GitHub would, on loopback. */
export async function startSandboxGitHub(options: SandboxGitHubOptions): Promise<SandboxGitHub> {
  const { repoDir, clock, stateFile, onRequest } = options;
  const records = loadRecords(stateFile);
  const [git, accounts] = await Promise.all([GitRepo.open(repoDir), createAccounts(clock)]);
  const branch = await git.currentBranch();
  if (branch === undefined) throw new Error(`${repoDir} is on no branch. Run "git switch BRANCH" there.`);
  const head = await git.tip(branch);

  // The app needs the port, and no client can call before this function has returned the address.
  const server = await listen({ fetch: (...request) => app.fetch(...request) }, { host: '127.0.0.1', port: 0 });
  const site: Site = {
    git,
    branch,
    clock,
    // Octokit shares token requests across a process by installation id, so two stand-ins must not have the same.
    installationId: Number(new URL(server.url).port),
    records,
    save: () => saveRecords(stateFile, records),
    faults: {},
    counts: { requests: 0, writes: 0, blobReads: 0, treeReads: 0, notModified: 0 },
    onRequest,
    permissions: new Map([[OPERATOR, 'admin']]),
    memberships: new Map(),
  };
  const webhooks = new Webhooks(site, head);
  const pulls = new PullRequests(site, webhooks);
  const app: Pick<Hono, 'fetch'> = createApp(site, accounts, pulls);

  return {
    ...records,
    ...createControls(site, webhooks, pulls),
    url: server.url,
    repository: `${OWNER}/${REPO}`,
    branch,
    app: { appId: APP_ID, privateKey: accounts.privateKey, installationId: site.installationId },
    token: accounts.userToken(OPERATOR),
    userToken: accounts.userToken,
    faults: site.faults,
    counts: site.counts,
    deliveries: webhooks.deliveries,
    async close() {
      webhooks.stop();
      await Promise.all([server.close(), git.close()]);
    },
  };
}
