import type { Action } from '../../src/core/model/command.ts';
import { parseCheckId } from '../../src/report/check-id.ts';
import type { MemoryCheckRun, MemoryGitHub } from '../support/memory-github.ts';
import { APPROVER, type Authors, GROUPS } from './authors.ts';
import type { Deployment } from './deployment.ts';
import type { Stage } from './stage.ts';

/** A command as it was really given, by someone who had the right to. */
export interface Given {
  action: Action;
  at: number;
  commit: string;
  argument?: string;
  /** A button is for one run, and says in its check's name what it approves. */
  button?: { run: number | undefined; check: string };
}

const STRANGER = 'passer-by';

/** The people who comment and press buttons. They go by what GitHub shows. */
export class Operators {
  readonly given: Given[] = [];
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
    const action = dice.pick(['approve', 'pause', 'resume', 'abort', 'retry', 'skip', 'skip', 'expedite', 'expedite']);
    const login = dice.pick([APPROVER, APPROVER, APPROVER, 'developer', STRANGER]);
    const buttons = this.#withButton(action);
    const latest = this.#github.checkRuns.findLast(({ externalId }) => parseCheckId(externalId));
    const commit = latest && dice.chance(0.8) ? latest.commit : dice.pick(this.#authors.merges).commit;
    const argument = { approve: dice.pick([undefined, ...GROUPS]), skip: dice.pick(clusters), expedite: 'urgent' };
    if (buttons.length > 0 && dice.chance(0.5)) this.#press(dice.pick(buttons), action, login);
    else this.comment(commit, action, argument[action as keyof typeof argument], login);
  }

  approveAll(login = APPROVER) {
    for (const check of this.#withButton('approve')) this.#press(check, 'approve', login);
  }

  pressWhenOffered(action: Action, looks = 25) {
    const check = this.#withButton(action).at(-1);
    if (check) this.#press(check, action, APPROVER);
    else if (looks > 0) this.#stage.time.after(2_000, () => this.pressWhenOffered(action, looks - 1));
  }

  comment(commit: string, action: Action, argument?: string, login = APPROVER) {
    const user = { login, type: 'User' };
    const number = this.#authors.merges.find((merge) => merge.commit === commit)?.pullRequest;
    const created_at = new Date(this.#stage.time.now()).toISOString();
    const comment = { id: ++this.#comments, body: `/rollwave ${action} ${argument ?? ''}`, user, created_at };
    this.#record(login, { action, commit, argument }, `${argument ?? ''} on #${number}`);
    const issue = { number, pull_request: {} };
    this.#deployment.webhook('issue_comment', { action: 'created', issue, comment, sender: user });
  }

  #withButton(action: Action) {
    return this.#authors.merges
      .flatMap(({ commit }) => this.#github.latestChecks(commit))
      .filter(({ buttons }) => buttons?.some(({ identifier }) => identifier === action));
  }

  #press({ commit, externalId, name }: MemoryCheckRun, action: Action, login: string) {
    this.#record(login, { action, commit, button: { run: parseCheckId(externalId)?.run, check: name } }, externalId);
    this.#deployment.webhook('check_run', {
      action: 'requested_action',
      check_run: { head_sha: commit, external_id: externalId },
      requested_action: { identifier: action },
      sender: { login, type: 'User' },
    });
  }

  #record(login: string, command: Omit<Given, 'at'>, detail: string) {
    const { approvers } = this.#authors;
    const guarded = approvers.length > 0 && (command.action === 'approve' || command.action === 'expedite');
    this.#stage.log(`${login} says ${command.action} ${detail}`);
    if (guarded ? approvers.includes(login) : login !== STRANGER)
      this.given.push({ ...command, at: this.#stage.time.now() });
  }
}
