import type { ApiOptions } from '../options.ts';

/** Gives the address of a path in the config repo, or undefined for the sandbox's GitHub, which has no pages. */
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
