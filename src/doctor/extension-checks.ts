import { grpcConnection } from '../plugins/grpc-connection.ts';
import { INITIALIZE_MS, outsideText, QUERY_MS } from '../plugins/limits.ts';
import { prometheusHttp } from '../plugins/prometheus-http.ts';
import { OCM_VERSION } from '../plugins/protocol.ts';
import type { PluginEntry, PrometheusEntry, Registry } from '../plugins/registry.ts';
import { type Finding, ok, runCheck, skipped } from './finding.ts';

const FROM_HERE = 'This is tried from here, so an address that is private to the deployment fails.';

function checkPlugin(entry: PluginEntry): Promise<Finding> {
  const fix = `Check that it runs at ${entry.endpoint}, and its caBundle and serverName. ${FROM_HERE}`;
  const wire = grpcConnection(entry);
  return runCheck(`plugin ${entry.name}`, fix, async () => {
    const { name, version } = await wire.call(
      'Initialize',
      { ocmVersion: OCM_VERSION },
      AbortSignal.timeout(INITIALIZE_MS),
    );
    return ok(`It answers as ${outsideText(`${name} ${version}`)}.`);
  }).finally(wire.disconnect);
}

function checkPrometheus(entry: PrometheusEntry): Promise<Finding> {
  const client = prometheusHttp(entry);
  return runCheck(`prometheus ${entry.name}`, `Check its url, caBundle and bearerToken. ${FROM_HERE}`, async () => {
    const { status, body } = await client.query('1', AbortSignal.timeout(QUERY_MS));
    if (status === 200 && body.includes('"resultType"')) return ok('It answers a query.');
    throw new Error(`It answered ${status}, without a query result.`);
  }).finally(client.disconnect);
}

export async function checkExtensions({ plugins, prometheus }: Registry): Promise<Finding[]> {
  const findings = await Promise.all([...plugins.map(checkPlugin), ...prometheus.map(checkPrometheus)]);
  return findings.length > 0 ? findings : [{ check: 'plugins', ...skipped('None are registered.') }];
}
