import type { AuditEvent } from '../core/model/event.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import { COMMENT_TAG } from '../ports/github.ts';
import type { Store } from '../ports/store.ts';
import { digest } from '../report/wording.ts';
import type { CommentRecord, Records } from './github/records.ts';
import { APP_LOGIN } from './github/site.ts';

export interface CommentOutcome {
  /** Rollwave has posted every reply that it is going to. */
  done: boolean;
  /** These are Markdown. */
  replies: string[];
  /** The audit trail has these entries for the commands that reached a rollout. */
  events: AuditEvent[];
  /** Some line reached no rollout, as a reply says. */
  turnedAway: boolean;
}

interface Progress {
  finished: boolean;
  /** Each delivery is a command's id and its rollout. */
  deliveries: Map<string, [string, RolloutKey]>;
  refusedBefore: string | undefined;
}

/** Follows a comment through the pipeline, to tell which replies are to it and when the last has been posted. */
export class Replies {
  /** The pipeline must use this store, which notes what becomes of each comment's request. */
  readonly store: Store;
  readonly #github: Pick<Records, 'comments'>;
  /** The key is a request's id. */
  readonly #requests = new Map<string, Progress>();

  constructor(store: Store, github: Pick<Records, 'comments'>) {
    this.#github = github;
    this.store = {
      ...store,
      recordRequest: (request): Promise<void> => {
        if (request.kind === 'comment') {
          const refusedBefore = this.#reply(request.pullRequest, `request-from-${request.login}`);
          this.#requests.set(request.id, { finished: false, deliveries: new Map(), refusedBefore });
        }
        return store.recordRequest(request);
      },
      wake: (rollout, command): Promise<void> => {
        const { id = '' } = command ?? {};
        this.#requests.get(id.split('.')[0] ?? '')?.deliveries.set(`${rollout} ${id}`, [id, rollout]);
        return store.wake(rollout, command);
      },
      finishRequest: async (id): Promise<void> => {
        await store.finishRequest(id);
        const request = this.#requests.get(id);
        if (request) request.finished = true;
      },
    };
  }

  #reply(pullRequest: number, marker: string): string | undefined {
    const tag = `${COMMENT_TAG}${marker} -->\n`;
    const isIt = (it: CommentRecord): boolean =>
      it.login === APP_LOGIN && it.pullRequest === pullRequest && it.body.startsWith(tag);
    return this.#github.comments.find(isIt)?.body.slice(tag.length);
  }

  /** Returns undefined if Rollwave saw no command in the comment. */
  async to({ id, login, pullRequest }: CommentRecord): Promise<CommentOutcome | undefined> {
    const request = this.#requests.get(`comment-${id}`);
    if (!request) return undefined;
    const reply = (marker: string): string | undefined => this.#reply(pullRequest, marker);
    const { finished } = request;
    const deliveries = [...request.deliveries.values()];
    const answers = deliveries.map(([command, rollout]) => reply(`answer-${digest([rollout, command])}`));
    const events: AuditEvent[] = [];
    for (const [command, rollout] of deliveries) {
      const trail = (await this.store.readRollout(rollout))?.cursor.events ?? [];
      events.push(...trail.filter((event) => event.command?.id === command));
    }
    // Someone without write access gets all refusals in one comment, which is edited.
    const edited = reply(`request-from-${login}`);
    const isNews = edited !== request.refusedBefore || (finished && deliveries.length === 0);
    const refusal = reply(`request-comment-${id}`) ?? (isNews ? edited : undefined);
    return {
      done: finished && !answers.includes(undefined),
      replies: [...answers, refusal].filter((text) => text !== undefined),
      events,
      turnedAway: refusal !== undefined,
    };
  }
}
