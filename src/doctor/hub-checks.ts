import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { hubTransport } from '../app/open-hub.ts';
import type { Settings } from '../app/settings.ts';
import { parseAnswer, succeeded } from '../hub/kube/api.ts';
import type { Transport } from '../hub/kube/transport.ts';
import { CLUSTERS, DECISIONS, PLACEMENTS, WORKS } from '../hub/works/resources.ts';
import type { Clock } from '../ports/system.ts';
import { type Finding, failed, type Outcome, ok, runCheck, skipped } from './finding.ts';
import { checkOcmVersion, versionUnknown } from './ocm-version.ts';

const REVIEWS = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
const names = z.array(z.string());
const rule = z.object({ apiGroups: names, resources: names, verbs: names, resourceNames: names.optional() });
const role = z.object({ rules: z.array(rule) });

interface Grant {
  group: string;
  resource: string;
  verb: string;
  name?: string;
}

/** Reads what the roles in one of the package's manifests grant, so that this check cannot differ from the manifest. */
async function grantsIn(file: string): Promise<Grant[]> {
  const home = dirname(createRequire(import.meta.url).resolve('rollwave/package.json'));
  return parseAllDocuments(await readFile(join(home, file), 'utf8'))
    .flatMap((document) => role.safeParse(document.toJS()).data?.rules ?? [])
    .flatMap(({ apiGroups, resources, verbs, resourceNames }) =>
      apiGroups
        .flatMap((group) => resources.flatMap((resource) => verbs.map((verb) => ({ group, resource, verb }))))
        .flatMap((grant) => resourceNames?.map((name) => ({ ...grant, name })) ?? grant),
    );
}

async function request<T>(
  transport: Transport,
  path: string,
  schema: z.ZodType<T>,
  body?: object,
): Promise<T | undefined> {
  const response = await transport.request({
    method: body ? 'POST' : 'GET',
    path,
    headers: { accept: 'application/json', 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
  });
  if (response.status === 404) return undefined;
  if (succeeded(response)) return parseAnswer(response.body, schema);
  throw new Error(
    response.status === 401 ? 'The hub rejects these credentials.' : `The hub answered ${response.status} for ${path}.`,
  );
}

async function checkCrds(transport: Transport, upgrades: boolean): Promise<Outcome> {
  const discovery = z.object({ resources: z.array(z.object({ name: z.string() })) });
  const missing: string[] = [];
  for (const { group, version, plural } of [WORKS, CLUSTERS, PLACEMENTS, DECISIONS]) {
    const served = await request(transport, `/apis/${group}/${version}`, discovery);
    if (!served?.resources.some(({ name }) => name === plural)) missing.push(`${plural}.${group}/${version}`);
  }
  if (upgrades && !(await request(transport, '/apis/cluster.x-k8s.io', z.object({})))) missing.push('cluster.x-k8s.io');
  if (missing.length === 0) return ok('The hub serves every kind that Rollwave uses.');
  const fix = `Point the settings at the hub itself, or install Open Cluster Management${upgrades ? ' and Cluster API' : ''} there.`;
  return failed(`The hub does not serve ${missing.join(', ')}.`, fix);
}

async function checkRbac(transport: Transport, file: string): Promise<Outcome> {
  const review = z.object({ status: z.object({ allowed: z.boolean() }) });
  const grants = await grantsIn(file);
  const denied = new Map<string, string[]>();
  for (const resourceAttributes of grants) {
    const body = {
      apiVersion: 'authorization.k8s.io/v1',
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes },
    };
    if ((await request(transport, REVIEWS, review, body))?.status.allowed) continue;
    const { group, resource, verb } = resourceAttributes;
    const what = resource === '*' ? `every kind in ${group}` : resource;
    denied.set(what, [...(denied.get(what) ?? []), verb]);
  }
  if (denied.size === 0) return ok(`These credentials have all ${grants.length} permissions of ${file}.`);
  const listed = [...denied].map(([resource, verbs]) => `${verbs.join(', ')} ${resource}`).join('; ');
  return failed(
    `These credentials may not ${listed}.`,
    `Apply ${file} on the hub, and bind its role to Rollwave's identity.`,
  );
}

export async function checkHub(settings: Settings<'hub'>, clock: Clock): Promise<Finding[]> {
  const eks = 'eks' in settings.hub;
  const fix = `Check the network path to the hub, and ${eks ? 'that your AWS identity has an access entry' : "the kubeconfig's server, authority and token"}.`;
  const upgrades = settings.tuning.featureGates.ClusterUpgradeGroup;
  let opened: ReturnType<typeof hubTransport> | undefined;
  const transport = (): Transport => {
    opened ??= hubTransport(settings, clock);
    return opened;
  };
  // Unlike /version, discovery is closed to anonymous callers, so it also proves the credentials.
  const hub = await runCheck('hub', fix, async () => {
    if (!(await request(transport(), '/apis', z.object({ groups: z.array(z.unknown()) }))))
      throw new Error('This is no Kubernetes API server.');
    return ok(
      eks
        ? "It accepts your AWS identity. The functions' roles show in the tick's log."
        : 'It accepts the credentials.',
    );
  });
  const dependent = (check: string, run: () => Promise<Outcome>, skip = skipped): Promise<Finding> =>
    runCheck(check, fix, async () => (hub.state === 'ok' ? run() : skip('The hub cannot be used.')));
  const findings = await Promise.all([
    dependent('crds', () => checkCrds(transport(), upgrades)),
    dependent(
      'ocm-version',
      () => checkOcmVersion((path, schema) => request(transport(), path, schema)),
      versionUnknown,
    ),
    dependent('rbac', () => checkRbac(transport(), 'infra/hub-rbac.yaml')),
    ...(upgrades
      ? [dependent('rbac-cluster-api', () => checkRbac(transport(), 'infra/hub-rbac-cluster-api.yaml'))]
      : []),
  ]);
  opened?.close();
  return [hub, ...findings];
}
