import ignore from 'ignore';
import type { Problem } from '../../core/model/desired.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';
import { decodeText } from '../yaml/text.ts';
import { whyUnreadable } from './unreadable-file.ts';

export const IGNORE_FILE = '.rollwaveignore';

export interface IgnoreRules {
  any: boolean;
  hides(file: SourceFile): boolean;
}

async function readText(source: ConfigSource, hadRules: boolean): Promise<string | Problem> {
  const [file] = await source.list(IGNORE_FILE);
  if (!file) return '';
  const problem = (cause: string, fix: string): Problem => ({ file: IGNORE_FILE, line: 1, cause, fix });
  if (file.path !== IGNORE_FILE) return problem('This is a folder.', 'Make it a file, with one pattern a line.');
  const unreadable = whyUnreadable(file);
  if (unreadable) return unreadable;
  const { text, fault } = decodeText(await source.read(file));
  if (fault) return problem(fault.message, fault.fix);
  if (hadRules && text.trim() === '')
    return problem('The file had patterns, and is now blank.', 'Restore them. To hide nothing, delete the file.');
  return text;
}

export async function readIgnoreRules(source: ConfigSource, hadRules: boolean): Promise<IgnoreRules | Problem> {
  const text = await readText(source, hadRules);
  if (typeof text !== 'string') return text;
  // Without `allowRelativePaths`, a file named "..." would throw.
  const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  const any = /^[^#\s]/m.test(text);
  return { any, hides: ({ path, type }) => text !== '' && rules.ignores(type === 'submodule' ? `${path}/` : path) };
}
