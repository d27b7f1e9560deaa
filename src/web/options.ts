import type { People, SignIn } from '../ports/github.ts';
import type { Ports } from '../ports/index.ts';

export interface ApiOptions extends Pick<Ports, 'store' | 'dispatcher' | 'clock' | 'log'> {
  /** No webhook or health check calls it, so it may load GitHub's client on first use. */
  people: People;
  /** The config repo, as `owner/name`. */
  repository: string;
  branch: string;
  /** Any of them may sign a delivery, so that a secret can be rotated without losing one. */
  webhookSecrets: () => Promise<string[]>;
  /** `loopback` asks for no sign-in, and is only for a server that listens on loopback. */
  access: 'github' | 'loopback';
  /** Without it, and unless `access` is `loopback`, the status page only says how to set it up. */
  signIn?: SignIn;
  /** The address of GitHub's API, from which the status page derives its links. github.com's by default. */
  githubUrl?: string;
  /** Where browsers reach this server, if a proxy hides that from it. Signing in returns there. */
  publicUrl?: string;
  ready?: () => boolean;
}
