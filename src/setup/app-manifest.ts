import type { JsonObject } from '../core/base/json.ts';

export const APP_PERMISSIONS: Readonly<Record<string, { level: 'read' | 'write'; purpose: string }>> = {
  checks: { level: 'write', purpose: 'post checks' },
  contents: { level: 'write', purpose: 'read the config and push revert branches' },
  pull_requests: { level: 'write', purpose: 'answer comments and open revert pull requests' },
  issues: { level: 'write', purpose: 'hear commands in comments, and answer one on an issue' },
  merge_queues: { level: 'read', purpose: 'plan merge groups' },
  members: { level: 'read', purpose: "check approvers' teams" },
  metadata: { level: 'read', purpose: "check people's access" },
};

export const APP_EVENTS = ['push', 'pull_request', 'merge_group', 'issue_comment', 'check_run', 'check_suite'];
/** GitHub sends these to any App that may write checks, whether or not it lists them. */
export const IMPLIED_EVENTS = ['check_run', 'check_suite'];

export function appManifest(name: string, publicUrl: string, redirectUrl: string): JsonObject {
  return {
    name,
    description: 'Rolls merged changes out to Open Cluster Management clusters, wave by wave.',
    url: publicUrl,
    public: false,
    hook_attributes: { url: `${publicUrl}/webhook`, active: true },
    callback_urls: [`${publicUrl}/auth/callback`],
    redirect_url: redirectUrl,
    default_events: APP_EVENTS,
    default_permissions: Object.fromEntries(Object.entries(APP_PERMISSIONS).map(([key, { level }]) => [key, level])),
  };
}

/**
 * A browser posts the manifest here. Enterprise Server has its API under `/api/v3`, and the others on an `api.` host.
 */
export function registrationUrl(apiUrl: string | undefined, organisation: string | undefined): string {
  const site = new URL(apiUrl ?? 'https://api.github.com');
  if (site.pathname === '/') site.hostname = site.hostname.replace(/^api\./, '');
  return `${site.origin}${organisation ? `/organizations/${organisation}` : ''}/settings/apps/new`;
}
