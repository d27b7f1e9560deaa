import { textAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { rolloutKey } from '../../core/model/spec.ts';
import type { Declaration } from '../kinds/declaration.ts';
import { declare } from '../kinds/index.ts';
import type { ParsedFile } from '../yaml/documents.ts';

/** What a file would mean as config. Whether it is config or some rollout's workload is decided later. */
export interface Scan {
  /** The id of the content that was scanned. */
  id: string;
  declarations?: Declaration[];
  /** It holds other documents besides its declarations. */
  foreign?: true;
  /** Why it cannot be read. None of its declarations is then valid. */
  problem?: Problem;
}

export function scanFile(id: string, { documents, problem }: ParsedFile): Scan {
  const declarations = documents.flatMap((document, index): Declaration[] => {
    const declared = declare(document);
    if (!declared) return [];
    const [namespace, name] = [
      textAt(document.value, 'metadata', 'namespace'),
      textAt(document.value, 'metadata', 'name'),
    ];
    const key = namespace && name ? rolloutKey({ namespace, name }).slice(0, 320) : undefined;
    const place = { file: document.file, line: document.line, index, key };
    return [problem ? { ...declared, ...place, valid: undefined, problems: [problem] } : { ...declared, ...place }];
  });
  const scan: Scan = { id, ...(problem && { problem }) };
  if (declarations.length === 0) return scan;
  return { ...scan, declarations, ...(documents.length > declarations.length && { foreign: true }) };
}
