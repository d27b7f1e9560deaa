import { posix } from 'node:path';
import type { Problem } from '../../core/model/desired.ts';
import { contains, lineage, resolvePath } from './repo-files.ts';
import type { Scan } from './scan.ts';

/** For each path in some `manifests`, the files that name it. A folder around the rollout itself takes no config away. */
function claimsOf(scans: ReadonlyMap<string, Scan>): Map<string, string[]> {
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
 * The files that are config, not workload. A file is workload if a config file names it; what a workload file names
 * counts for nothing. Files that name each other are neither, and each is a problem.
 */
export function configFiles(scans: ReadonlyMap<string, Scan>): { config: Map<string, Scan>; problems: Problem[] } {
  const claims = claimsOf(scans);
  const isConfig = new Map<string, boolean>();
  const claimantsOf = (file: string): string[] => lineage(file).flatMap((path) => claims.get(path) ?? []);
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
