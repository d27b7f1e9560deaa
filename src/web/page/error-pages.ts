import { html } from 'hono/html';
import { type Content, facts, link, type Markup } from './components.ts';
import type { Page } from './layout.ts';

function panel(title: string, content: Content): Page {
  return { title, main: html`<section class="card panel"><h1>${title}</h1>${content}</section>` };
}

function signInButton(next: string): Markup {
  return html`<a class="button" href="/auth/sign-in?${new URLSearchParams({ next }).toString()}">Sign in with GitHub</a>`;
}

export function signInPage(next: string): Page {
  return panel(
    'Sign in',
    html`<p>You need read access to the config repo. Unless Rollwave's GitHub App is public, GitHub also signs in only
    the App's owner, or that organisation's members, and shows anyone else a 404.</p>${signInButton(next)}`,
  );
}

export function setUpPage(callbackUrl: string): Page {
  const steps = html`<p>The status page shows rollouts only to people who sign in with GitHub. To allow that:</p>
    <ol><li>In the GitHub App's settings, add the callback URL <code>${callbackUrl}</code> and generate a client secret.</li>
    <li>Set <code>ROLLWAVE_GITHUB_CLIENT_ID</code>, the App's client secret and a random session secret, as
    <code>docs/reference/settings.md</code> describes.</li>
    <li>Deploy again.</li></ol>
    <p>Until then, <code>rollwave status</code> shows the same with a GitHub token.</p>`;
  return panel('Signing in is not set up', steps);
}

export function failurePage(status: number, message: string, offerSignIn: boolean): Page {
  const title = { 403: 'No access', 404: 'Not found' }[status] ?? 'That did not work';
  return panel(
    title,
    html`<p>${message}</p>${offerSignIn ? signInButton('/') : facts(link('/', 'All rollouts'), link('/clusters', 'All clusters'))}`,
  );
}
