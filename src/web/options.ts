import { repoPage } from '../core/base/repo-page.ts';
import type { Reader } from '../pipeline/fleet/read.ts';
import type { People, SignIn } from '../ports/github.ts';
import type { Ports } from '../ports/index.ts';

export interface ApiOptions extends Pick<Ports, 'store' | 'dispatcher' | 'clock' | 'log'> {
  /** No webhook or health check uses this, so it may load GitHub's client on first use. */
  people: People;
  repository: string;
  /** This is asked only about a webhook that names another repo, which may be this one under a new name. */
  repositoryId?: () => Promise<number>;
  branch: string;
  /** Any of these secrets may sign a delivery, so that a secret can be rotated without losing deliveries. */
  webhookSecrets: string[];
  /** `loopback` asks for no sign-in, and is only for a server that listens on loopback. */
  access: 'github' | 'loopback';
  /** Without this, and unless `access` is `loopback`, the status page only says how to set up signing in. */
  signIn?: SignIn;
  /** The status page derives its links from this address of GitHub's API, which is github.com's by default. */
  githubUrl?: string;
  /** Browsers reach the server at this address if it is behind a proxy, and signing in returns there. */
  publicUrl?: string;
  ready?: () => boolean;
}

/** The sandbox's GitHub has no pages to link to. */
export function readerOf({ store, clock, access, githubUrl, repository }: ApiOptions): Reader {
  return { store, clock, repoUrl: access === 'loopback' ? undefined : repoPage(githubUrl, repository) };
}
