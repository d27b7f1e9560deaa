import { refuse } from '../../web/failure.ts';
import type { GitEdit } from './git-repo.ts';
import type { CommentRecord, PullRequestRecord } from './records.ts';
import { commentShape, pullRequestShape } from './shapes.ts';
import { LOCAL_LOGIN, type Site } from './site.ts';
import type { Delivery, Webhooks } from './webhooks.ts';

export interface NewPullRequest {
  title: string;
  author: string;
  body?: string;
  /** Null deletes a file. */
  files: Record<string, string | null>;
}

/** The change is already saved, while its webhook may still be on its way. */
interface Announced<T> {
  record: T;
  delivered: Promise<Delivery>;
}

export class PullRequests {
  readonly #site: Site;
  readonly #webhooks: Webhooks;

  constructor(site: Site, webhooks: Webhooks) {
    this.#site = site;
    this.#webhooks = webhooks;
  }

  get(number: number): PullRequestRecord {
    return this.#site.records.pullRequests[number - 1] ?? refuse(404, `There is no pull request ${number}.`);
  }

  add(fields: Omit<PullRequestRecord, 'number' | 'state'>): Announced<PullRequestRecord> {
    const { pullRequests } = this.#site.records;
    const record: PullRequestRecord = { ...fields, number: pullRequests.length + 1, state: 'open' };
    pullRequests.push(record);
    return { record, delivered: this.#announce('opened', record) };
  }

  /** The commit is on no branch, so that the user's list of branches stays as it is. */
  async open({ title, author, body = '', files }: NewPullRequest): Promise<PullRequestRecord> {
    const { git, branch, clock } = this.#site;
    const base = await git.tip(branch);
    const head = await this.#commitOn(base, await git.writeFiles(files), title, author, clock.now());
    const { record, delivered } = this.add({ title, body, author, branch: `change-${head.slice(0, 7)}`, head, base });
    await delivered;
    return record;
  }

  async merge(number: number): Promise<string> {
    const { git, branch, clock } = this.#site;
    const pull = this.get(number);
    if (pull.state !== 'open') refuse(405, `Pull request ${number} is closed.`);
    const tip = await git.tip(branch);
    const at = clock.now();
    const edits = await this.#editsOnto(tip, pull);
    const commit = await this.#commitOn(tip, edits, `${pull.title} (#${number})`, pull.author, at);
    // Record the merge first, because whoever sees the new head asks at once which pull request it came from.
    pull.merged = { commit, at };
    await git.fastForward(branch, commit).catch((error: unknown) => {
      pull.merged = undefined;
      throw error;
    });
    pull.state = 'closed';
    await Promise.all([this.#announce('closed', pull), this.#webhooks.announcePush()]);
    return commit;
  }

  /** Gives the pull request that a commit of the branch came from. If it has none, it gets one that is merged already. */
  async mergedAs(id: string): Promise<PullRequestRecord | undefined> {
    const { git, branch, records, clock } = this.#site;
    const [commit, tip] = [await git.commit(id), await git.tip(branch)];
    if (!commit || !tip || (id !== tip && (await git.mergeBase(tip, id)) !== id)) return undefined;
    const { pullRequests } = records;
    const known = pullRequests.find(({ merged }) => merged?.commit === id);
    if (known) return known;
    const [title = ''] = commit.message.split('\n');
    const made = { title, body: '', author: commit.login ?? LOCAL_LOGIN, branch: `change-${id.slice(0, 7)}` };
    const pull = pullRequests.find(({ head, state }) => state === 'open' && commit.parents.concat(id).includes(head));
    const record: PullRequestRecord = {
      ...(pull ?? { ...made, number: pullRequests.length + 1, head: id, base: commit.parents[0] }),
      state: 'closed',
      merged: { commit: id, at: clock.now() },
    };
    pullRequests[record.number - 1] = record;
    this.#site.save();
    return record;
  }

  comment(number: number, login: string, body: string): Announced<CommentRecord> {
    const { records, clock } = this.#site;
    const issue = { number: this.get(number).number, pull_request: {} };
    const record = { id: records.comments.length + 1, pullRequest: number, login, body, createdAt: clock.now() };
    records.comments.push(record);
    this.#site.save();
    const event = { action: 'created', issue, comment: commentShape(record) };
    return { record, delivered: this.#webhooks.emit('issue_comment', login, event) };
  }

  async #commitOn(
    parent: string | undefined,
    edits: GitEdit[],
    message: string,
    login: string,
    at: number,
  ): Promise<string> {
    const tree = await this.#site.git.writeTree(parent, edits);
    return this.#site.git.writeCommit({ tree, parents: parent ? [parent] : [], message, login, at });
  }

  async #editsOnto(tip: string | undefined, pull: PullRequestRecord): Promise<GitEdit[]> {
    const { git } = this.#site;
    const base = tip && (await git.mergeBase(tip, pull.head));
    const edits = await git.edits(base, pull.head);
    const meanwhile = new Map(
      (tip && tip !== base ? await git.edits(base, tip) : []).map(({ path, sha }) => [path, sha]),
    );
    const conflict = edits.find(({ path, sha }) => meanwhile.has(path) && meanwhile.get(path) !== sha);
    return conflict ? refuse(405, `Pull request ${pull.number} conflicts with the branch in ${conflict.path}.`) : edits;
  }

  #announce(action: string, pull: PullRequestRecord): Promise<Delivery> {
    this.#site.save();
    const event = { action, number: pull.number, pull_request: pullRequestShape(this.#site, pull) };
    return this.#webhooks.emit('pull_request', pull.author, event);
  }
}
