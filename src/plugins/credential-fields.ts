import { createPrivateKey, X509Certificate } from 'node:crypto';
import { z } from 'zod';

function pemOf(text: string): string {
  return text.includes('-----BEGIN') ? text : Buffer.from(text, 'base64').toString();
}

function holdsCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

function holdsPrivateKey(pem: string): boolean {
  try {
    // Without a passphrase to try, OpenSSL may ask for one on the terminal.
    return createPrivateKey({ key: pem, passphrase: '' }).type === 'private';
  } catch {
    return false;
  }
}

export const certificates = z
  .string()
  .transform(pemOf)
  .refine(holdsCertificate, { error: 'Give PEM certificates, as text or in base64.', abort: true });

export const privateKey = z
  .string()
  .transform(pemOf)
  .refine(holdsPrivateKey, { error: 'Give a PEM key without a passphrase, as text or in base64.', abort: true });

export const token = z
  .string()
  .trim()
  .regex(/^[!-~]+$/, 'Give the token alone: printable ASCII without spaces.');

export function isKeyOf(certificate: string, key: string): boolean {
  return new X509Certificate(certificate).checkPrivateKey(createPrivateKey(key));
}
