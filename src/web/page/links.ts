import { repoPage } from '../../core/base/repo-page.ts';
import type { ApiOptions } from '../options.ts';

/** Gives the address of a path in the config repo, or undefined for the sandbox's GitHub, which has no pages. */
export type Links = (...segments: (string | number)[]) => string | undefined;

export function repoLinks({ access, githubUrl, repository }: ApiOptions): Links {
  if (access === 'loopback') return () => undefined;
  const home = repoPage(githubUrl, repository);
  return (...segments) => [home, ...segments.map(encodeURIComponent)].join('/');
}
