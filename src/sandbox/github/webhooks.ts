import { createHmac, randomUUID } from 'node:crypto';
import { systemClock } from '../../ports/system-clock.ts';
import { NO_COMMIT } from './git-repo.ts';
import { repositoryShape, type Shape, userShape } from './shapes.ts';
import type { Site } from './site.ts';

const ANSWER_WITHIN_MS = 10_000;
/** A poll is cheap: it sends one line to a git process that is already running. */
const WATCH_EVERY_MS = 50;
const WATCH_AFTER_ERROR_MS = 2000;
const DELIVERIES_KEPT = 1000;

export interface Delivery {
  id: string;
  event: string;
  payload: Shape;
  /** The status is missing if the delivery was dropped, or the receiver did not answer. */
  status?: number;
}

export interface Receiver {
  url: string;
  secret: string;
  encoding: 'json' | 'form';
}

/** Each delivery is tried once, as on GitHub. */
export class Webhooks {
  readonly deliveries: Delivery[] = [];
  dropping = false;
  readonly #site: Site;
  readonly #running = new AbortController();
  #receiver: Receiver | undefined;
  #announced: string | undefined;
  #lastPoll: Promise<unknown> = Promise.resolve();

  constructor(site: Site, head: string | undefined) {
    this.#site = site;
    this.#announced = head;
  }

  deliverTo(receiver: Receiver): void {
    if (!this.#receiver) void this.#watch();
    this.#receiver = receiver;
  }

  async emit(event: string, sender: string, fields: Shape): Promise<Delivery> {
    const site = this.#site;
    const common = {
      repository: repositoryShape(site),
      sender: userShape(sender),
      installation: { id: site.installationId },
    };
    const delivery = { id: randomUUID(), event, payload: { ...fields, ...common } };
    if (this.deliveries.push(delivery) > DELIVERIES_KEPT) this.deliveries.shift();
    return this.dropping ? delivery : this.send(delivery);
  }

  async send(delivery: Delivery): Promise<Delivery> {
    if (!this.#receiver) return delivery;
    const { url, secret, encoding } = this.#receiver;
    const json = JSON.stringify(delivery.payload);
    const body = encoding === 'json' ? json : new URLSearchParams({ payload: json }).toString();
    const headers = {
      'content-type': encoding === 'json' ? 'application/json' : 'application/x-www-form-urlencoded',
      'user-agent': 'GitHub-Hookshot/sandbox',
      'x-github-event': delivery.event,
      'x-github-delivery': delivery.id,
      'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    };
    try {
      const signal = AbortSignal.timeout(ANSWER_WITHIN_MS);
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
      await response.arrayBuffer();
      delivery.status = response.status;
    } catch {
      delivery.status = undefined;
    }
    return delivery;
  }

  /** Sends a push if the branch has moved since the last one. */
  async announcePush(): Promise<void> {
    await (await this.#poll())?.delivered;
  }

  stop(): void {
    this.#running.abort();
  }

  /** Polls run one at a time, so that one move makes one push. They do not wait for a slow receiver. */
  #poll(): Promise<{ delivered: Promise<Delivery> } | undefined> {
    const poll = this.#lastPoll.then(async () => {
      const { git, branch } = this.#site;
      const [before, after] = [this.#announced, await git.tip(branch)];
      if (before === after) return undefined;
      const { sender, fields } = await describePush(this.#site, before, after);
      this.#announced = after;
      return { delivered: this.emit('push', sender, fields) };
    });
    this.#lastPoll = poll.catch(() => undefined);
    return poll;
  }

  /** Polls in real time, as commits are made in real time. Asking git covers packed refs and linked work trees. */
  async #watch(): Promise<void> {
    const { signal } = this.#running;
    while (!signal.aborted) {
      await this.#poll().catch(() => systemClock.sleep(WATCH_AFTER_ERROR_MS, signal));
      await systemClock.sleep(WATCH_EVERY_MS, signal);
    }
  }
}

async function describePush(
  { git, branch }: Site,
  before: string | undefined,
  after: string | undefined,
): Promise<{ sender: string; fields: Shape }> {
  const commit = after === undefined ? undefined : await git.commit(after);
  const replaced = before !== undefined && commit !== undefined && !commit.parents.includes(before);
  const forced = replaced && (!(await git.commit(before)) || (await git.mergeBase(before, commit.id)) !== before);
  const fields = {
    ref: `refs/heads/${branch}`,
    before: before ?? NO_COMMIT,
    after: after ?? NO_COMMIT,
    created: before === undefined,
    deleted: after === undefined,
    forced,
    head_commit: commit ? { id: commit.id, message: commit.message } : null,
  };
  return { sender: commit?.login ?? 'developer', fields };
}
