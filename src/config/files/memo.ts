import { z } from 'zod';
import { contentHash, isJsonObject, type Json, valueAt } from '../../core/base/json.ts';
import { BUILDER_VERSION } from '../../core/model/revision.ts';
import type { LoadOptions } from '../config.ts';
import { holdingsSchema, type TemplateOwners } from '../policies/template-owners.ts';
import type { Scan } from './scan.ts';

const orphaningRulesSchema = z.record(z.string(), z.array(z.string()));

export interface Memo {
  /** By path. */
  scans: Map<string, Scan>;
  /** A revision's hash, by the fingerprint of the files that it is made of. */
  hashes: Map<string, string>;
  /** As last accepted. It is history, not a cache, so it outlives a change of version or options. */
  holdings: TemplateOwners;
  /** By rollout, the orphaning rules that it had when it was last accepted. This too is history. */
  orphaningRules: Record<string, string[]>;
}

interface Stored {
  scans: [string, Scan][];
  hashes: [string, string][];
}

/** Feature gates, registered names and links between documents are checked on every load, so no memo depends on them. */
function seal(content: unknown, { root, workManifestBytes }: LoadOptions): string {
  return contentHash([BUILDER_VERSION, root, workManifestBytes, content]);
}

export function packMemo({ scans, hashes, holdings, orphaningRules }: Memo, options: LoadOptions): Json {
  const content = JSON.parse(JSON.stringify({ scans: [...scans], hashes: [...hashes] } satisfies Stored)) as Json;
  return { seal: seal(content, options), content, holdings, orphaningRules };
}

/** The seal stands in for a schema: it holds only for what this version wrote, with these options. */
export function unpackMemo(options: LoadOptions): Memo {
  const { memo } = options;
  const sealed = isJsonObject(memo) && memo.seal === seal(memo.content, options);
  const stored = sealed ? (memo.content as unknown as Stored) : undefined;
  const holdings = holdingsSchema.safeParse(valueAt(memo, 'holdings')).data ?? {};
  const orphaningRules = orphaningRulesSchema.safeParse(valueAt(memo, 'orphaningRules')).data ?? {};
  return { scans: new Map(stored?.scans), hashes: new Map(stored?.hashes), holdings, orphaningRules };
}
