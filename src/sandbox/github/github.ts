import type { Hono } from 'hono';
import { refuse } from '../../web/failure.ts';
import { listen } from '../../web/listen.ts';
import { appKeyPair, issueToken } from './accounts.ts';
import { createApp } from './app.ts';
import { latestByName } from './check-routes.ts';
import { GitRepo } from './git-repo.ts';
import { type NewPullRequest, PullRequests } from './pull-requests.ts';
import { type CheckRunRecord, loadRecords, type PullRequestRecord, type Records, saveRecords } from './records.ts';
import { checkRunShape } from './shapes.ts';
import { APP_ID, OWNER, type Permission, REPO, type Site } from './site.ts';
import { type Delivery, type Receiver, Webhooks } from './webhooks.ts';

const OPERATOR = 'operator';

export interface SandboxGitHubOptions extends Pick<Site, 'clock' | 'onRequest' | 'commitsArePullRequests'> {
  /** This is the top folder of a git repository, which need not have a commit yet. */
  repoDir: string;
  /** This file keeps checks, comments and pull requests across restarts. */
  stateFile?: string;
}

/** The lists and counts are live. A method that acts as a person resolves once its webhooks have been answered. */
export interface SandboxGitHub extends Records, Pick<Site, 'branch' | 'faults' | 'counts'> {
  url: string;
  repository: string;
  app: { appId: number; privateKey: string; installationId: number };
  /** This token is that of `operator`, an admin. Nobody else has access until `setPermission` gives it. */
  token: string;
  userToken(login: string): string;
  deliveries: Delivery[];
  /** Starts sending signed webhooks, among them a push whenever the branch moves. */
  deliverTo(url: string, secret: string, encoding?: Receiver['encoding']): void;
  /** While on, deliveries are recorded and not sent. */
  dropWebhooks(on: boolean): void;
  redeliver(id: string): Promise<Delivery>;
  openPullRequest(request: NewPullRequest): Promise<PullRequestRecord>;
  /** Only this control moves the branch, and the work tree with it. */
  merge(number: number): Promise<{ commit: string; pullRequest: number }>;
  comment(number: number, login: string, body: string): Promise<Delivery>;
  /** Fails unless the check run shows that button. */
  press(checkRunId: number, identifier: string, login: string): Promise<Delivery>;
  rerun(checkRunId: number, login: string): Promise<Delivery>;
  rerunAll(commit: string, login: string): Promise<Delivery>;
  setPermission(login: string, permission: Permission): void;
  setPublic(isPublic: boolean): void;
  /** `team` is `org/slug`. */
  setTeam(team: string, members: string[], invited?: string[]): void;
  /** Puts the user into these teams, and into no other. */
  setTeamsOf(login: string, teams: string[]): void;
  /** Gives the number of the pull request that the branch's last commit came from, unless there is no commit. */
  lastMerged(): Promise<number | undefined>;
  /** Gives the newest run of each name, as GitHub shows them on a commit. */
  latestChecks(commit: string): CheckRunRecord[];
  close(): Promise<void>;
}

/** Serves the checked-out branch of a local git repository as GitHub would, on loopback. */
export async function startSandboxGitHub(options: SandboxGitHubOptions): Promise<SandboxGitHub> {
  const { repoDir, clock, stateFile, onRequest } = options;
  const records = loadRecords(stateFile);
  const [git, keys] = await Promise.all([GitRepo.open(repoDir), appKeyPair()]);
  const privateKey = keys.privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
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
    isPublic: false,
    commitsArePullRequests: options.commitsArePullRequests,
    records,
    save: () => saveRecords(stateFile, records),
    faults: {},
    counts: { requests: 0, writes: 0, blobReads: 0, treeReads: 0, notModified: 0 },
    onRequest,
    tokens: new Map(),
    permissions: new Map([[OPERATOR, 'admin']]),
    memberships: new Map(),
  };
  const webhooks = new Webhooks(site, head);
  const pulls = new PullRequests(site, webhooks);
  const app: Pick<Hono, 'fetch'> = createApp(site, pulls);

  const { checkRuns } = records;
  const checkRun = (id: number): CheckRunRecord => checkRuns[id - 1] ?? refuse(404, `There is no check run ${id}.`);

  return {
    ...records,
    url: server.url,
    repository: `${OWNER}/${REPO}`,
    branch,
    app: { appId: APP_ID, privateKey: privateKey, installationId: site.installationId },
    token: issueToken(site, OPERATOR),
    userToken: (login) => issueToken(site, login),
    faults: site.faults,
    counts: site.counts,
    deliveries: webhooks.deliveries,
    deliverTo: (url, secret, encoding = 'json') => webhooks.deliverTo({ url, secret, encoding }),
    dropWebhooks(on) {
      webhooks.dropping = on;
    },
    redeliver: async (id) =>
      webhooks.send(webhooks.deliveries.find((each) => each.id === id) ?? refuse(404, `There is no delivery ${id}.`)),
    openPullRequest: (request) => pulls.open(request),
    merge: async (number) => ({ commit: await pulls.merge(number), pullRequest: number }),
    comment: async (number, login, body) => pulls.comment(number, login, body).delivered,
    async press(id, identifier, login) {
      const run = checkRun(id);
      if (!run.buttons.some((button) => button.identifier === identifier)) {
        throw new Error(`The check "${run.name}" shows no button "${identifier}".`);
      }
      const event = { action: 'requested_action', check_run: checkRunShape(run), requested_action: { identifier } };
      return webhooks.emit('check_run', login, event);
    },
    rerun: async (id, login) =>
      webhooks.emit('check_run', login, { action: 'rerequested', check_run: checkRunShape(checkRun(id)) }),
    rerunAll: (commit, login) =>
      webhooks.emit('check_suite', login, { action: 'rerequested', check_suite: { head_sha: commit } }),
    setPermission(login, permission) {
      site.permissions.set(login.toLowerCase(), permission);
    },
    setPublic(isPublic) {
      site.isPublic = isPublic;
    },
    setTeam(team, members, invited = []) {
      const keyOf = (login: string): string => `${team}/${login}`.toLowerCase();
      for (const key of site.memberships.keys()) if (key.startsWith(keyOf(''))) site.memberships.delete(key);
      for (const login of invited) site.memberships.set(keyOf(login), 'pending');
      for (const login of members) site.memberships.set(keyOf(login), 'active');
    },
    setTeamsOf(login, teams) {
      const end = `/${login}`.toLowerCase();
      for (const key of site.memberships.keys()) if (key.endsWith(end)) site.memberships.delete(key);
      for (const team of teams) site.memberships.set(team.toLowerCase() + end, 'active');
    },
    async lastMerged() {
      const tip = await git.tip(branch);
      return tip === undefined ? undefined : (await pulls.mergedAs(tip))?.number;
    },
    latestChecks: (commit) => latestByName(checkRuns.filter((run) => run.commit === commit)),
    async close() {
      webhooks.stop();
      await Promise.all([server.close(), git.close()]);
    },
  };
}
