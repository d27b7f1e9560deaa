import type { RolloutKey } from '../../core/model/spec.ts';
import type { ApiOptions } from '../options.ts';

/** The address of a place in the config repo, given by its path's segments. Undefined where GitHub has no pages. */
export type Links = (...segments: (string | number)[]) => string | undefined;

/** `api.github.com` and `api.NAME.ghe.com` lose their first label, and an Enterprise Server its `/api/v3`. */
function webOrigin(apiUrl: string): string {
  const url = new URL(apiUrl);
  url.hostname = url.hostname.replace(/^api\.(?=github\.com$|.+\.ghe\.com$)/, '');
  return url.origin;
}

export function repoLinks({ access, githubUrl, repository }: ApiOptions): Links {
  if (access === 'loopback') return () => undefined;
  const home = `${webOrigin(githubUrl || 'https://api.github.com')}/${repository}`;
  return (...segments) => [home, ...segments.map(encodeURIComponent)].join('/');
}

export function rolloutPath(rollout: RolloutKey): string {
  return `/rollouts/${rollout.split('/').map(encodeURIComponent).join('/')}`;
}
