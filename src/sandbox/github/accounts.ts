import { generateKeyPair, type KeyPairKeyObjectResult, randomBytes, verify } from 'node:crypto';
import { promisify } from 'node:util';
import { z } from 'zod';
import { refuse } from '../../web/failure.ts';
import { APP_ID, APP_LOGIN, type Site } from './site.ts';

const TOKEN_LIFE_MS = 3_600_000;
const JWT_LIFE_SECONDS = 600;

const claimsSchema = z.object({ iss: z.coerce.number().pipe(z.literal(APP_ID)), iat: z.number(), exp: z.number() });

export interface Accounts {
  privateKey: string;
  /** Refuses anything but a current JWT that the App's key signed. */
  verifyApp(jwt: string): void;
  installationToken(): { token: string; expiresAt: number };
  userToken(login: string): string;
  /** Refuses an unknown or expired token. */
  loginOf(token: string): string;
}

/** The process makes one key pair, because that takes most of a stand-in's time to start. */
let appKeys: Promise<KeyPairKeyObjectResult> | undefined;

export async function createAccounts(clock: Site['clock']): Promise<Accounts> {
  appKeys ??= promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  const { publicKey, privateKey } = await appKeys;
  const tokens = new Map<string, { login: string; expiresAt: number }>();

  function issue(prefix: string, login: string, expiresAt: number): string {
    const token = `${prefix}_${randomBytes(30).toString('base64url')}`;
    tokens.set(token, { login, expiresAt });
    return token;
  }

  return {
    privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
    verifyApp(jwt) {
      const [header, payload = '', signature = ''] = jwt.split('.');
      if (!verify('sha256', Buffer.from(`${header}.${payload}`), publicKey, Buffer.from(signature, 'base64url'))) {
        refuse(401, 'A JSON web token could not be decoded');
      }
      const claims = claimsSchema.safeParse(JSON.parse(Buffer.from(payload, 'base64url').toString())).data;
      // Octokit dates its JWT by the system's time, whichever clock the sandbox runs on.
      const now = Date.now() / 1000;
      if (!claims || claims.iat > now || claims.exp <= now || claims.exp > now + JWT_LIFE_SECONDS) {
        refuse(401, "The JSON web token's issuer or times are wrong");
      }
    },
    installationToken() {
      const expiresAt = clock.now() + TOKEN_LIFE_MS;
      return { token: issue(`ghs_${APP_ID}`, APP_LOGIN, expiresAt), expiresAt };
    },
    userToken: (login) => issue('ghp', login, Number.POSITIVE_INFINITY),
    loginOf(token) {
      const known = tokens.get(token);
      return known && clock.now() < known.expiresAt ? known.login : refuse(401, 'Bad credentials');
    },
  };
}
