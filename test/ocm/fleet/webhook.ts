import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { WORKS } from '../../../src/hub/works/resources.ts';
import type { ApiServer } from '../../real/servers/control-plane.ts';
import { freePorts, type Processes } from '../../real/servers/processes.ts';
import type { KubeClient } from '../kube-client.ts';
import { ref, work } from '../objects.ts';
import type { Ocm } from '../requirements.ts';

/** Puts OCM's webhook before every write of a ManifestWork, and waits until it answers. */
export async function startWebhook(processes: Processes, ocm: Ocm, server: ApiServer, hub: KubeClient) {
  // The API server's own certificate is for 127.0.0.1, so it serves here too.
  const certificate = readFileSync(server.certificateFile, 'utf8');
  processes.save('webhook/tls.key', readFileSync(server.keyFile, 'utf8'));
  const [port] = await freePorts(1);
  processes.launch('work-webhook', [ocm.work, 'webhook-server'], {
    kubeconfig: server.adminKubeconfigFile,
    certdir: dirname(processes.save('webhook/tls.crt', certificate)),
    port,
    'feature-gates': 'NilExecutorValidating=true,ManifestWorkReplicaSet=true',
  });
  const { group, version, plural } = WORKS;
  await hub.create({
    ...ref('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', plural),
    webhooks: [
      {
        name: `manifestworkvalidators.admission.${group}`,
        clientConfig: {
          url: `https://127.0.0.1:${port}/validate-${group.replaceAll('.', '-')}-${version}-manifestwork`,
          caBundle: Buffer.from(certificate).toString('base64'),
        },
        rules: [{ operations: ['CREATE', 'UPDATE'], apiGroups: [group], apiVersions: ['*'], resources: [plural] }],
        failurePolicy: 'Fail',
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  const path = `/apis/${group}/${version}/namespaces/default/${plural}?dryRun=All`;
  await processes.until("OCM's webhook refuses an empty work", () =>
    hub.call('POST', path, work('default', 'empty', [])).then(
      () => false,
      (error) => (error.message.includes('denied the request') ? true : Promise.reject(error)),
    ),
  );
}
