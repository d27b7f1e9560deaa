import { repoPage } from '../core/base/repo-page.ts';
import { createGitHub } from '../github/github.ts';
import type { GitHub } from '../ports/github.ts';
import type { Ports } from '../ports/index.ts';
import type { Settings } from './settings.ts';

export function openGitHub(
  { repository, branch, github }: Settings<'github'>,
  { clock, log }: Pick<Ports, 'clock' | 'log'>,
): GitHub {
  return {
    ...createGitHub({ repository, branch, ...github, clock, log }),
    repoUrl: repoPage(github.baseUrl, repository),
  };
}
