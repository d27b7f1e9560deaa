import { posix } from 'node:path';
import { textAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { rolloutKey } from '../../core/model/spec.ts';
import type { Declaration } from '../kinds/declaration.ts';
import { declare } from '../kinds/index.ts';
import type { ParsedFile } from '../yaml/documents.ts';
import { contains, pathAndParents, resolvePath } from './repo-files.ts';

/** A scan says what a file would mean as config. `configFiles` decides whether the file is config or workload. */
export interface Scan {
  id: string;
  declarations?: Declaration[];
  /** The file holds other documents besides its declarations. */
  foreign?: true;
  /** When the file cannot be read, none of its declarations is valid. */
  problem?: Problem;
}

export type Scans = ReadonlyMap<string, Scan>;

export function scanFile(id: string, { documents, problem }: ParsedFile): Scan {
  const declarations = documents.flatMap((document, index): Declaration[] => {
    const declared = declare(document);
    if (!declared) return [];
    const [namespace, name] = ['namespace', 'name'].map((field) => textAt(document.value, 'metadata', field));
    const key = namespace && name ? rolloutKey({ namespace, name }).slice(0, 320) : undefined;
    const place = { file: document.file, line: document.line, index, key };
    return [problem ? { ...declared, ...place, valid: undefined, problems: [problem] } : { ...declared, ...place }];
  });
  const scan: Scan = { id, ...(problem && { problem }) };
  if (declarations.length === 0) return scan;
  return { ...scan, declarations, ...(documents.length > declarations.length && { foreign: true }) };
}

/**
 * Maps each source path to the files that name it. A folder around the rollout itself is left out, as it holds config.
 */
function claimsOf(scans: Scans): Map<string, string[]> {
  const claims = new Map<string, string[]>();
  for (const [file, { declarations = [] }] of scans) {
    for (const { written } of declarations.flatMap((one) => (one.type === 'rollout' ? one.manifests : []))) {
      const path = resolvePath(posix.dirname(file), written);
      if (path !== undefined && !contains(path, file)) claims.set(path, [...(claims.get(path) ?? []), file]);
    }
  }
  return claims;
}

/**
 * Tells config from workload. A file is workload if a config file names it, and what a workload file names is ignored.
 * Files that name each other are neither, and each is a problem.
 */
export function configFiles(scans: Scans): { config: Scans; problems: Problem[] } {
  const claims = claimsOf(scans);
  const isConfig = new Map<string, boolean>();
  const claimantsOf = (file: string): string[] => pathAndParents(file).flatMap((path) => claims.get(path) ?? []);
  let undecided = [...scans.keys()];
  for (let before = -1; before !== undecided.length; ) {
    before = undecided.length;
    for (const file of undecided) {
      const claimants = claimantsOf(file).map((claimant) => isConfig.get(claimant));
      if (claimants.includes(true)) isConfig.set(file, false);
      else if (!claimants.includes(undefined)) isConfig.set(file, true);
    }
    undecided = undecided.filter((file) => !isConfig.has(file));
  }
  const problems = undecided.flatMap((file) =>
    (scans.get(file)?.declarations ?? []).map(({ line }) => ({
      file,
      line,
      cause: `This file is in the "manifests" of ${claimantsOf(file)[0]}, and rollouts name each other in a circle.`,
      fix: 'Let "manifests" name only files that hold the workload.',
    })),
  );
  return { config: new Map([...scans].filter(([file]) => isConfig.get(file))), problems };
}
