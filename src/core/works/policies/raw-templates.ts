import type { JsonObject } from '../../base/json.ts';

/*
 * `object-templates-raw` is a Go template that gives YAML only on the cluster, so no parser can read it here. Its lines
 * usually show which objects it is about. Whatever they do not show is `{{}}`, which stands for anything.
 */

const ANYTHING = '{{}}';

const indentOf = (line: string): number => /^[\s-]*/.exec(line)?.[0].length ?? 0;

/** Gives the lines that are nested in the one at this position. */
function linesUnder(lines: readonly string[], at: number): string[] {
  const rest = lines.slice(at + 1);
  const end = rest.findIndex((line) => indentOf(line) <= indentOf(lines[at] ?? ''));
  return end < 0 ? rest : rest.slice(0, end);
}

/** A key that stands twice, as in the two branches of an `if`, has no one position. */
function positionOf(lines: readonly string[], key: string): number | undefined {
  const indent = indentOf(lines[0] ?? '');
  const found = lines.flatMap((line, at) => (line.startsWith(`${' '.repeat(indent)}${key}:`) ? at : []));
  return found.length === 1 ? found[0] : undefined;
}

function textOf(lines: readonly string[], key: string): string {
  const value = lines[positionOf(lines, key) ?? -1]?.trim().slice(key.length + 1) ?? '';
  return /^\s*(["']?)((?:[\w./:-]|\{\{.*\}\})+)\1$/.exec(value)?.[2] ?? ANYTHING;
}

/** Gives each entry's `complianceType`, and the `apiVersion`, `kind`, name and namespace of its object. */
export function rawEntries(raw: string): { object: JsonObject; complianceType: string }[] {
  const lines = raw.split(/\r?\n/).filter((line) => !/^\s*(#|\{\{|$)/.test(line));
  const blocks = lines.flatMap((line, at) => (line.includes('objectDefinition') ? [linesUnder(lines, at)] : []));
  const types = lines.flatMap((line) => /\bcomplianceType: *["']?(\w*)/.exec(line)?.[1] ?? []);
  return (blocks.length > 0 ? blocks : [[]]).map((block, index) => {
    const at = positionOf(block, 'metadata');
    const metadata = at === undefined ? [] : linesUnder(block, at);
    const object = {
      apiVersion: textOf(block, 'apiVersion'),
      kind: textOf(block, 'kind'),
      metadata: { name: textOf(metadata, 'name'), namespace: textOf(metadata, 'namespace') },
    };
    return { object, complianceType: (types.length === blocks.length && types[index]) || 'musthave' };
  });
}
