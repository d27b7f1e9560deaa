import { Document, visit } from 'yaml';
import { stringifyJson } from '../../core/base/json.ts';
import { resolvePlain } from './scalar.ts';

/** A terminal would act on these characters, or kubectl would read them back as something else. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}\u2028\u2029\uFEFF\uFFFE\uFFFF]/gu;

/** The text must have these characters only inside double quotes, where an escape means the same. */
function escaped(text: string): string {
  return text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function needsQuotes(text: string): boolean {
  return text === '<<' || resolvePlain(text) !== text || text.trim() === '' || text.search(UNPRINTABLE) >= 0;
}

/** Prints JSON that is safe to show on a terminal. With an indent of 0 it is one line. */
export function printJson(value: unknown, indent = 2): string {
  return escaped(stringifyJson(value, indent));
}

/** Prints YAML that is safe on a terminal, and that kubectl and any YAML 1.1 or 1.2 parser read back as `value`. */
export function printYaml(value: unknown): string {
  const document = new Document(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  visit(document, {
    Scalar(_, node): void {
      if (typeof node.value === 'string' && needsQuotes(node.value)) node.type = 'QUOTE_DOUBLE';
    },
  });
  return escaped(document.toString({ lineWidth: 0 }));
}
