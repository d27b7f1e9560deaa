import type { Context } from 'hono';
import { deleteCookie, getSignedCookie, setSignedCookie } from 'hono/cookie';
import type { ApiOptions } from './options.ts';

const SESSION_MS = 8 * 3_600_000;

/** The `__Host-` prefix stops a sibling domain from planting a cookie. Lax lets people arrive by a link on GitHub. */
const ATTRIBUTES = { prefix: 'host', path: '/', secure: true, httpOnly: true, sameSite: 'Lax' } as const;

export interface SignedCookie {
  /** Returns undefined if the cookie is missing, forged or expired. */
  read(c: Context): Promise<string | undefined>;
  write(c: Context, value: string): Promise<void>;
  clear(c: Context): void;
}

/** The cookie is not encrypted. Its expiry is signed with it, because a browser is free to ignore `Max-Age`. */
export function signedCookie({ signIn, clock, repository }: ApiOptions, name: string, lifeMs: number): SignedCookie {
  /** The keys include the name and the repo, so that no cookie passes for another kind or at another deployment. */
  async function keys(): Promise<string[]> {
    const secrets = (await signIn?.sessionSecrets()) ?? [];
    return secrets.filter(Boolean).map((secret) => `${name} ${repository} ${secret}`);
  }

  return {
    async read(c): Promise<string | undefined> {
      for (const key of await keys()) {
        const [, end, value] = /^(\d+) (.+)$/.exec((await getSignedCookie(c, key, name, 'host')) || '') ?? [];
        if (clock.now() < Number(end)) return value;
      }
      return undefined;
    },

    async write(c, value): Promise<void> {
      const [key] = await keys();
      if (!key) throw new Error('No session secret is set, so nobody can sign in. Set ROLLWAVE_SESSION_SECRET.');
      const content = `${Math.round(clock.now() + lifeMs)} ${value}`;
      await setSignedCookie(c, name, content, key, { ...ATTRIBUTES, maxAge: lifeMs / 1_000 });
    },

    clear(c): void {
      deleteCookie(c, name, ATTRIBUTES);
    },
  };
}

/** The session holds a GitHub login, and no token. */
export function sessionCookie(options: ApiOptions): SignedCookie {
  return signedCookie(options, 'rollwave-session', SESSION_MS);
}
