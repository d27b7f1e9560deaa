import { CredentialsError, HangUpError } from '../plugins/credential-errors.ts';
import { grpcConnection } from '../plugins/grpc-connection.ts';
import { expiryOf } from '../plugins/grpc-failure.ts';
import { INITIALIZE_MS, outsideText, QUERY_MS } from '../plugins/limits.ts';
import { prometheusHttp } from '../plugins/prometheus-http.ts';
import { OCM_VERSION } from '../plugins/protocol.ts';
import type { PluginEntry, PrometheusEntry, Registry } from '../plugins/registry.ts';
import { type Finding, failed, type Outcome, ok, runCheck, skipped } from './finding.ts';

const FROM_HERE = 'This is tried from here, so an address that is private to the deployment fails.';
const SIGNED_HERE =
  "The query is signed with this shell's AWS credentials, which may be allowed more or less than Rollwave's.";

/** A fault in the credentials brings its own fix. Any other is left to the check's. */
function credentialsFailure(error: unknown, note = ''): Outcome {
  if (error instanceof CredentialsError)
    return failed(`Rollwave has no access (${error.message}).`, `${error.fix}.${note}`);
  if (!(error instanceof HangUpError)) throw error;
  return failed(`It is down, or refuses Rollwave's credentials (${error.message}).`, `${error.fix}.`);
}

function checkPlugin(entry: PluginEntry): Promise<Finding> {
  const { endpoint, clientCertificate } = entry;
  const fix = `Check that it runs at ${endpoint}, and its caBundle and serverName. ${FROM_HERE}`;
  const wire = grpcConnection(entry);
  async function initialize(): Promise<Outcome> {
    const { name, version } = await wire.call(
      'Initialize',
      { ocmVersion: OCM_VERSION },
      AbortSignal.timeout(INITIALIZE_MS),
    );
    const expiry = clientCertificate
      ? ` The clientCertificate is valid until ${expiryOf(clientCertificate).toISOString()}.`
      : '';
    return ok(`It answers as ${outsideText(`${name} ${version}`)}.${expiry}`);
  }
  return runCheck(`plugin ${entry.name}`, fix, () => initialize().catch(credentialsFailure)).finally(wire.disconnect);
}

function checkPrometheus(entry: PrometheusEntry): Promise<Finding> {
  const client = prometheusHttp(entry);
  const note = entry.sigv4 ? ` ${SIGNED_HERE}` : '';
  async function query(): Promise<Outcome> {
    const { status, body } = await client.query('1', AbortSignal.timeout(QUERY_MS));
    if (status === 200 && body.includes('"resultType"')) return ok(`It answers a query.${note}`);
    throw new Error(`It answered ${status}, without a query result.`);
  }
  return runCheck(`prometheus ${entry.name}`, `Check its url, caBundle and credentials. ${FROM_HERE}`, () =>
    query().catch((error: unknown) => credentialsFailure(error, note)),
  ).finally(client.disconnect);
}

export async function checkExtensions({ plugins, prometheus }: Registry): Promise<Finding[]> {
  const findings = await Promise.all([...plugins.map(checkPlugin), ...prometheus.map(checkPrometheus)]);
  return findings.length > 0 ? findings : [{ check: 'plugins', ...skipped('None are registered.') }];
}
