import { isIP } from 'node:net';
import { generate } from 'selfsigned';

/** A new self-signed certificate, which is its own CA. */
export async function certificate(host = '127.0.0.1') {
  const { private: key, cert } = await generate([{ name: 'commonName', value: 'test' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      { name: 'subjectAltName', altNames: [isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }] },
    ],
  });
  return { key, cert };
}

type Pair = Awaited<ReturnType<typeof certificate>>;

/** A client's certificate from `ca`, valid for the day before `until`. */
export async function clientCertificate(ca: Pair, name = 'rollwave', until = new Date(Date.now() + 3_600_000)) {
  const { private: key, cert } = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    notBeforeDate: new Date(until.getTime() - 86_400_000),
    notAfterDate: until,
    extensions: [
      { name: 'extKeyUsage', clientAuth: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: name }] },
    ],
  });
  return { clientCertificate: cert, clientKey: key };
}
