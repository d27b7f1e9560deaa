import { html } from 'hono/html';
import { plainText } from '../../report/text.ts';
import { ASSETS } from './assets.ts';
import { link, type Markup } from './components.ts';
import type { Links } from './links.ts';

export interface Page {
  title: string;
  /** An element keeps its focus and state across an update if it has a lasting `id`. */
  main: Markup;
  live?: boolean;
}

export interface Frame {
  repository: string;
  branch: string;
  links: Links;
  login: string | undefined;
  pollMs: number;
  path: string;
}

const SECTIONS = { Rollouts: '/', Clusters: '/clusters', Audit: '/audit' };

function frameOf({ repository, branch, links, login, path }: Frame): Markup {
  const current = Object.values(SECTIONS).findLast((start) => path.startsWith(start));
  const sections = Object.entries(SECTIONS).map(
    ([name, href]) => html`<a href="${href}" aria-current="${String(href === current)}">${name}</a>`,
  );
  const signOut = html`<form method="post" action="/auth/sign-out">${login} <button>Sign out</button></form>`;
  return html`<nav aria-label="Sections">${sections}</nav><span class="repo">${link(links(), repository)} <code>${branch}</code></span>
    <span id="freshness" role="status"></span>${login !== undefined && signOut}`;
}

export function renderPage({ title, main, live }: Page, frame?: Frame): string {
  const { script, style, icon } = ASSETS;
  const page = html`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title} · Rollwave</title>
    <link rel="icon" href="${icon.path}"><link rel="stylesheet" href="${style.path}">
    ${live && html`<script type="module" src="${script.path}"></script>`}
    </head><body data-poll-ms="${frame?.pollMs}" data-assets="${script.path} ${style.path}">
    <header class="top"><a class="brand" href="/" aria-label="Rollwave"><img src="${icon.path}" alt="" width="22" height="22"><span>Rollwave</span></a>
    ${frame && frameOf(frame)}</header>
    <main>${main}</main>
    <aside id="inspector" aria-label="Selected cluster" hidden></aside>
    </body></html>`;
  // Clean the whole page at once, so that nothing lets through a character that reorders or hides text.
  return plainText(String(page));
}
