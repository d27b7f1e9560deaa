import { refuse } from '../../web/failure.ts';
import { latestByName } from './check-routes.ts';
import type { NewPullRequest, PullRequests } from './pull-requests.ts';
import type { CheckRunRecord, PullRequestRecord } from './records.ts';
import { checkRunShape } from './shapes.ts';
import type { Permission, Site } from './site.ts';
import type { Delivery, Receiver, Webhooks } from './webhooks.ts';

/** The controls do what people do on GitHub. Each resolves once the receiver has answered its webhooks. */
export interface Controls {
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
  /** Presses "Re-run all checks". */
  rerunAll(commit: string, login: string): Promise<Delivery>;
  setPermission(login: string, permission: Permission): void;
  /** `team` is `org/slug`. */
  setTeam(team: string, members: string[], invited?: string[]): void;
  /** Gives the newest run of each name, as GitHub shows them on a commit. */
  latestChecks(commit: string): CheckRunRecord[];
}

export function createControls(site: Site, webhooks: Webhooks, pulls: PullRequests): Controls {
  const { checkRuns } = site.records;

  const checkRun = (id: number): CheckRunRecord => checkRuns[id - 1] ?? refuse(404, `There is no check run ${id}.`);

  return {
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
    setTeam(team, members, invited = []) {
      const keyOf = (login: string): string => `${team}/${login}`.toLowerCase();
      for (const key of site.memberships.keys()) if (key.startsWith(keyOf(''))) site.memberships.delete(key);
      for (const login of invited) site.memberships.set(keyOf(login), 'pending');
      for (const login of members) site.memberships.set(keyOf(login), 'active');
    },
    latestChecks: (commit) => latestByName(checkRuns.filter((run) => run.commit === commit)),
  };
}
