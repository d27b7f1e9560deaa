import type { Action } from '../../src/core/model/command.ts';
import { parseCheckId } from '../../src/report/check-id.ts';
import type { MemoryCheckRun, MemoryGitHub } from '../support/memory-github.ts';
import type { Authors } from './authors.ts';
import type { Deployment } from './deployment.ts';
import { APPROVER, keyOf, nameOf } from './repo.ts';
import type { Stage } from './stage.ts';

/** A command as it was really given, by someone who had the right to. */
export interface Given {
  rollout: string;
  action: Action;
  login: string;
  at: number;
  commit: string;
  argument?: string;
  /** A button is for one run, and says in its check's name what it approves. */
  button?: { id: string; run: number | undefined; gate: string | undefined; check: string };
}

const STRANGER = 'passer-by';
const rolloutOf = ({ externalId }: MemoryCheckRun) => nameOf(parseCheckId(externalId)?.rollout ?? '');

/** The people who comment and press buttons. They go by what GitHub shows. */
export class Operators {
  readonly given: Given[] = [];
  /** These come from people who are not the rollout's approvers, and count only at a gate that it has inherited. */
  readonly unlisted: Given[] = [];
  readonly #stage: Stage;
  readonly #github: MemoryGitHub;
  readonly #authors: Authors;
  readonly #deployment: Deployment;
  #comments = 0;

  constructor(stage: Stage, github: MemoryGitHub, authors: Authors, deployment: Deployment) {
    this.#stage = stage;
    this.#github = github;
    this.#authors = authors;
    this.#deployment = deployment;
    for (const login of [APPROVER, 'developer']) github.setPermission(login, 'write');
  }

  /** Anyone gives any command, mostly where a run has its checks. */
  meddle(clusters: string[]) {
    const { dice } = this.#stage;
    const authors = this.#authors;
    const action = dice.pick(['approve', 'pause', 'resume', 'abort', 'retry', 'skip', 'skip', 'expedite', 'expedite']);
    const login = dice.pick([APPROVER, APPROVER, APPROVER, 'developer', STRANGER]);
    const buttons = this.#withButton(action);
    const rollout = dice.pick(Object.keys(authors.head.rollouts));
    const latest = this.#github.checkRuns.findLast((check) => rolloutOf(check) === rollout);
    const commit = latest && dice.chance(0.8) ? latest.commit : dice.pick(authors.merges).commit;
    const groups = authors.head.layout.groups.map(({ name }) => name);
    const argument = { approve: dice.pick([undefined, ...groups]), skip: dice.pick(clusters), expedite: 'urgent' };
    if (buttons.length > 0 && dice.chance(0.5)) this.#press(dice.pick(buttons), action, login);
    else this.comment(rollout, commit, action, argument[action as keyof typeof argument], login);
  }

  /** The checks in `stale` are known to show a button that leads nowhere, so people have stopped pressing it. */
  approveAll(login = APPROVER, stale?: ReadonlySet<string>) {
    for (const check of this.#withButton('approve'))
      if (!stale?.has(`${check.commit} ${check.name}`)) this.#press(check, 'approve', login);
  }

  /** Presses each button the first time that it is seen, as people who have agreed on who approves. */
  approveOnce() {
    for (const check of this.#withButton('approve'))
      if (!this.given.some(({ button, commit }) => commit === check.commit && button?.id === check.externalId))
        this.#press(check, 'approve', APPROVER);
  }

  /** Approves the commits that wait at a weakened gate, and leaves the gates of the runs closed. */
  approveWeakening(looks = 10) {
    const checks = this.#withButton('approve').filter(({ externalId }) =>
      parseCheckId(externalId)?.gate?.startsWith('gates-'),
    );
    for (const check of checks) this.#press(check, 'approve', APPROVER);
    if (checks.length === 0 && looks > 0) this.#stage.time.after(2_000, () => this.approveWeakening(looks - 1));
  }

  pressWhenOffered(action: Action, rollout?: string, looks = 25) {
    const check = this.#withButton(action).findLast((each) => !rollout || rolloutOf(each) === rollout);
    if (check) this.#press(check, action, APPROVER);
    else if (looks > 0) this.#stage.time.after(2_000, () => this.pressWhenOffered(action, rollout, looks - 1));
  }

  /** A comment names its rollout only where there are several. */
  comment(rollout: string, commit: string, action: Action, argument?: string, login = APPROVER) {
    const user = { login, type: 'User' };
    const number = this.#authors.merges.find((merge) => merge.commit === commit)?.pullRequest;
    const created_at = new Date(this.#stage.time.now()).toISOString();
    const body = ['/rollwave', action, this.#stage.hasSeveralRollouts && keyOf(rollout), argument].filter(Boolean);
    const comment = { id: ++this.#comments, body: body.join(' '), user, created_at };
    this.#record({ rollout, login, action, commit, argument }, `${argument ?? ''} on #${number}`);
    const issue = { number, pull_request: {} };
    this.#deployment.webhook('issue_comment', { action: 'created', issue, comment, sender: user });
  }

  #withButton(action: Action) {
    return this.#authors.merges
      .flatMap(({ commit }) => this.#github.latestChecks(commit))
      .filter(({ buttons }) => buttons?.some(({ identifier }) => identifier === action));
  }

  #press(check: MemoryCheckRun, action: Action, login: string) {
    const { commit, externalId, name } = check;
    const { run, gate } = parseCheckId(externalId) ?? {};
    this.#record(
      { rollout: rolloutOf(check), login, action, commit, button: { id: externalId, run, gate, check: name } },
      externalId,
    );
    this.#deployment.webhook('check_run', {
      action: 'requested_action',
      check_run: { head_sha: commit, external_id: externalId },
      requested_action: { identifier: action },
      sender: { login, type: 'User' },
    });
  }

  #record(command: Omit<Given, 'at'>, detail: string) {
    const { rollout, login, action } = command;
    const { approvers } = this.#authors.rollout(rollout);
    const guarded = approvers.length > 0 && (action === 'approve' || action === 'expedite');
    this.#stage.log(`[${rollout}] ${login} says ${action} ${detail}`);
    const list = (guarded ? approvers.includes(login) : login !== STRANGER) ? this.given : this.unlisted;
    if (login !== STRANGER) list.push({ ...command, at: this.#stage.time.now() });
  }
}
