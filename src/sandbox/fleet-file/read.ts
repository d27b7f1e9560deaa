import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { check, problemAt } from '../../config/kinds/check.ts';
import { type Located, parseFile, unwrapLists } from '../../config/yaml/documents.ts';
import { isJsonObject, type Json, type JsonObject, textAt, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { LabelSelector } from '../../core/model/spec.ts';
import { messageOf } from '../../ports/system.ts';
import type { Fleet, FleetMember } from '../fleet.ts';
import { AVAILABLE, isOfflineTaint } from '../hub/managed-cluster.ts';
import * as kinds from './kinds.ts';

const PROBLEMS_SHOWN = 10;
const EXPORT = 'Give a file of ManagedClusters, as "kubectl get managedclusters -o yaml" prints them.';

const kindSchema = z.object({
  kind: z.enum([
    'ManagedCluster',
    'ManagedClusterSet',
    'ManagedClusterSetBinding',
    'SimulatedStatus',
    'Cluster',
    'ClusterClass',
  ]),
});

export interface ParsedFleet {
  /** With problems the fleet is incomplete, and must not be used. */
  fleet: Fleet;
  problems: Problem[];
  /** These name the fields that have no effect, each at its first line. */
  notes: string[];
}

function memberOf({ metadata, spec, status, simulate }: z.infer<typeof kinds.managedCluster>): FleetMember {
  const { name, labels, annotations } = metadata;
  const { clusterClaims, ...rest } = status;
  const unavailable = status.conditions.some((it) => it.type === AVAILABLE && it.status !== 'True');
  return {
    ...{ name, labels, annotations, spec: spec as JsonObject, status: rest as JsonObject },
    claims: Object.fromEntries(clusterClaims.map((claim) => [claim.name, claim.value])),
    offline: simulate.offline ?? (unavailable || !spec.hubAcceptsClient || spec.taints.some(isOfflineTaint)),
    fail: simulate.fail === true ? {} : simulate.fail || undefined,
  };
}

/** Gives the paths of the fields that the document has and that have no effect. `read` is what its schema kept. */
function unhonoured(value: Json, read: Json): string[][] {
  return (kinds.NOT_HONOURED[textAt(value, 'kind')] ?? []).flatMap((pattern) => {
    const path = pattern.split('.');
    if (path.at(-1) !== '*') return (valueAt(value, ...path) ?? null) === null ? [] : [path];
    const parent = path.slice(0, -1);
    const dropped = Object.keys(valueAt(value, ...parent) ?? {}).map((key) => [...parent, key]);
    return dropped.filter((field) => valueAt(read, ...field) === undefined);
  });
}

/** kubectl takes any mapping that has `items` for a List. */
function itemsOf(document: Located): Located[] {
  const { value } = document;
  const bare = isJsonObject(value) && value.kind === undefined && Array.isArray(value.items);
  return bare ? unwrapLists({ ...document, value: { ...value, kind: 'List' } }) : [document];
}

function identityOf({ value }: Located): string {
  const kind = textAt(value, 'kind');
  if (kind === 'SimulatedStatus')
    return `The status of ${textAt(value, 'spec', 'kind')} ${textAt(value, 'spec', 'name')}`.trim();
  const namespaced = kind !== 'ManagedCluster' && kind !== 'ManagedClusterSet';
  const namespace = namespaced ? `${textAt(value, 'metadata', 'namespace') || 'default'}/` : '';
  return `${kind} ${namespace}${textAt(value, 'metadata', 'name')}`;
}

export function parseFleet(file: string, bytes: Uint8Array): ParsedFleet {
  const parsed = parseFile(file, bytes);
  const documents = parsed.problem ? [] : parsed.documents.flatMap(itemsOf);
  const problems = parsed.problem ? [parsed.problem] : [];
  const lines = new Map<string, number>();
  const ignored = new Map<string, number>();
  const typed = documents.filter((document) => {
    const found = check({ ...document, repeated: [] }, kindSchema);
    problems.push(...found.problems);
    return found.data;
  });

  function all<T>(kind: z.infer<typeof kindSchema>['kind'], schema: z.ZodType<T>): T[] {
    return typed.flatMap((document) => {
      if (textAt(document.value, 'kind') !== kind) return [];
      const { data, problems: found } = check(document, schema);
      problems.push(...found);
      if (!data) return [];
      const identity = identityOf(document);
      const cause = `${identity} is already given at line ${lines.get(identity)}.`;
      if (lines.has(identity)) problems.push(problemAt(document, { path: [], cause, fix: 'Rename or remove one.' }));
      else lines.set(identity, document.line);
      for (const path of unhonoured(document.value, data as Json)) {
        const field = `a ${kind}'s ${path.join('.')}`;
        if (!ignored.has(field)) ignored.set(field, document.lineOf(path));
      }
      return [data];
    });
  }

  const selectors = all('ManagedClusterSet', kinds.clusterSet).flatMap(({ metadata, spec }) => {
    const { labelSelector } = spec.clusterSelector;
    return labelSelector ? [[metadata.name, labelSelector] satisfies [string, LabelSelector]] : [];
  });
  const bindings = all('ManagedClusterSetBinding', kinds.clusterSetBinding).map(({ metadata, spec }) => ({
    namespace: metadata.namespace,
    set: spec.clusterSet,
  }));
  const fleet: Fleet = {
    managed: all('ManagedCluster', kinds.managedCluster).map(memberOf),
    sets: { selectors: new Map(selectors), bindings },
    // The status for one object comes before that for its whole kind.
    statuses: all('SimulatedStatus', kinds.simulatedStatus)
      .map(({ spec }) => spec)
      .sort((a, b) => Number(a.name === undefined) - Number(b.name === undefined)),
    classes: all('ClusterClass', kinds.clusterClass).map(({ metadata: { namespace, name }, spec }) => ({
      namespace,
      name,
      infrastructure: (spec.infrastructure.templateRef ?? spec.infrastructure.ref)?.kind,
    })),
    clusters: all('Cluster', kinds.capiCluster).map(({ metadata: { namespace, name, labels }, spec }) => {
      const { classRef, class: className, classNamespace } = spec.topology ?? {};
      const older = className === undefined ? undefined : { name: className, namespace: classNamespace };
      return { namespace, name, labels, classRef: classRef ?? older, paused: spec.paused };
    }),
  };
  if (problems.length === 0 && fleet.managed.length + fleet.clusters.length === 0)
    problems.push({ file, line: 1, cause: 'The file holds no cluster.', fix: EXPORT });
  const notes = [...ignored].map(([field, line]) => `${file}:${line}: The simulated hub does not act on ${field}.`);
  return { fleet, problems: problems.sort((a, b) => a.line - b.line), notes };
}

/** Throws an error that gives the place, cause and fix of each problem. */
export async function readFleet(file: string, warn: (note: string) => void = () => undefined): Promise<Fleet> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new Error(`Cannot read the fleet in ${file}: ${messageOf(error)}. ${EXPORT}`);
  });
  const { fleet, problems, notes } = parseFleet(file, bytes);
  const shown = problems.slice(0, PROBLEMS_SHOWN).map(({ line, cause, fix }) => `${file}:${line}: ${cause} ${fix}`);
  if (problems.length > shown.length) shown.push(`There are ${problems.length} problems in all.`);
  if (problems.length > 0) throw new Error(shown.join('\n'));
  for (const note of notes) warn(note);
  return fleet;
}
