import { z } from 'zod';

/**
 * What earlier commits made of the files. A commit alone cannot tell that a blank file held the Freeze, or that a
 * Placement was workload until its rollout was removed.
 */
export interface FileRecord {
  /** The files that declare config, with the paths that their rollouts name and whether one holds the Freeze. */
  config: ReadonlyMap<string, { claims: string[]; freeze: boolean }>;
  /** These files under the root have been workload, and never become config at this path. */
  workload: ReadonlySet<string>;
  /** The files that held each rollout's manifests when it was last valid. */
  delivered: ReadonlyMap<string, string[]>;
  hadIgnoreRules: boolean;
}

const paths = z.array(z.string());
const storedSchema = z.object({
  config: z.array(z.tuple([z.string(), z.object({ claims: paths, freeze: z.boolean() })])),
  workload: paths,
  delivered: z.array(z.tuple([z.string(), paths])),
  hadIgnoreRules: z.boolean(),
});

export function packRecord({ config, workload, delivered, hadIgnoreRules }: FileRecord): z.infer<typeof storedSchema> {
  return { config: [...config], workload: [...workload], delivered: [...delivered], hadIgnoreRules };
}

export function unpackRecord(stored: unknown): FileRecord {
  const { config, workload, delivered, hadIgnoreRules = false } = storedSchema.safeParse(stored).data ?? {};
  return { config: new Map(config), workload: new Set(workload), delivered: new Map(delivered), hadIgnoreRules };
}

/** Something would count as deleted if one of these files were taken for empty. */
export function filesInUse({ config, delivered }: FileRecord): string[] {
  return [...config.keys(), ...[...delivered.values()].flat()];
}
