// Polls for the page, runs its timers, and says when what it shows is out of date.
import morphdom from 'morphdom';
import { formatDuration } from '../../../core/base/duration.ts';
import { listenForCopy } from './copy.ts';
import { listenForFilter } from './filter.ts';
import { applySelection, listenForSelection } from './selection.ts';

const TIMEOUT_MS = 15_000;
const pollMs = Number(document.body.dataset.pollMs);
let etag = '';
let skewMs = 0;
let updatedAt = Date.now();
let polling = false;
let timer: ReturnType<typeof setTimeout> | undefined;

function runTimers(page: Document): void {
  for (const time of page.querySelectorAll('time')) {
    if (time.closest('[data-dense=true]')) continue;
    const { at, reading } = time.dataset;
    const seconds = Math.floor((Date.now() + skewMs - Number(at)) / 1_000);
    const span = formatDuration(Math.abs(seconds) * 1_000);
    const words = {
      left: seconds < 0 ? `${span} left` : 'due',
      for: `for ${span}`,
      ago: seconds < 60 ? 'just now' : `${formatDuration(Math.floor(seconds / 60) * 60_000)} ago`,
    }[reading ?? ''];
    if (words && time.textContent !== words) time.textContent = words;
  }
}

/** Writes the reader's choices onto the page on show, or onto the next page before it is merged in. */
function decorate(page = document): void {
  applySelection(page);
  runTimers(page);
}

/** Stops morphdom from closing details that the reader opened, and from undoing what they have just typed or pressed. */
function onBeforeElUpdated(shown: HTMLElement, wanted: HTMLElement): boolean {
  wanted.toggleAttribute('open', shown.hasAttribute('open'));
  return !shown.matches('[type=search], [data-copy]') && !shown.isEqualNode(wanted);
}

function show(next: Document): void {
  // After a deployment the new markup needs the new script and styles.
  if (next.body.dataset.assets !== document.body.dataset.assets) location.reload();
  decorate(next);
  const focused = document.activeElement as HTMLElement | null;
  for (const selector of ['main', '#inspector']) {
    const [shown, wanted] = [document.querySelector(selector), next.querySelector(selector)];
    if (shown && wanted) morphdom(shown, wanted, { onBeforeElUpdated });
  }
  document.title = next.title;
  // An element loses the focus when it is moved, as a rollout is from one group to another.
  if (document.activeElement !== focused) focused?.focus({ preventScroll: true });
}

/** Returns what went wrong, if anything did. */
async function load(): Promise<string | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const address = location.href;
  const response = await fetch(address, { headers: { 'If-None-Match': etag }, signal });
  if (response.status === 401 || response.status === 403) return 'Reload to sign in again.';
  if (response.status === 404) return 'It no longer exists.';
  const now = response.headers.get('X-Rollwave-Now');
  if (now === null) return 'Rollwave cannot answer. Trying again.';
  skewMs = Number(now) - Date.now();
  const text = await response.text();
  // The reader has changed a filter meanwhile, and the next request is for that.
  if (address !== location.href) return undefined;
  if (response.status !== 304) show(new DOMParser().parseFromString(text, 'text/html'));
  etag = response.headers.get('ETag') ?? '';
  updatedAt = Date.now();
  return undefined;
}

function say(tone: string, text: string): void {
  const freshness = document.getElementById('freshness');
  if (!freshness || freshness.textContent === text) return;
  freshness.dataset.tone = tone;
  freshness.textContent = text;
}

async function poll(): Promise<void> {
  clearTimeout(timer);
  if (polling || document.hidden) return;
  polling = true;
  const address = location.href;
  const fault = await load().catch(() => 'Rollwave cannot be reached. Trying again.');
  polling = false;
  if (fault) say('held', `Not updated since ${new Date(updatedAt).toLocaleTimeString()}. ${fault}`);
  else say('good', 'Live');
  timer = setTimeout(poll, address === location.href ? pollMs : 0);
}

document.addEventListener('visibilitychange', () => {
  if (document.hidden) say('idle', 'Paused');
  void poll();
});
setInterval(() => document.hidden || runTimers(document), 1_000);
listenForFilter(() => void poll());
listenForCopy();
listenForSelection(decorate);
decorate();
void poll();
