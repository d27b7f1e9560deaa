import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parse, stringify } from 'yaml';
import { declare } from '../../src/config/kinds/index.ts';
import { parseFile } from '../../src/config/yaml/documents.ts';
import { parseExtensions } from '../../src/plugins/registry.ts';
import type { RenderTools } from '../../src/ports/renderer.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { parseFleet } from '../../src/sandbox/fleet-file/read.ts';
import { lines, load } from '../config/repo.ts';

const HOME = join(import.meta.dirname, '../..');
export const read = (path) => readFileSync(join(HOME, path), 'utf8');
export const exists = (path) => existsSync(join(HOME, path));
export const filesIn = (folder) =>
  readdirSync(join(HOME, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => posix.relative(HOME, join(entry.parentPath, entry.name)));

export const MANUAL = filesIn('docs').filter((path) => path.endsWith('.md'));
export const PAGES = ['README.md', 'CHANGELOG.md', ...MANUAL];
export const FENCE = /^( *)```(\w*).*\n([\s\S]*?)^\1```/gm;
export const EXAMPLES = readdirSync(join(HOME, 'examples')).filter((name) => exists(`examples/${name}/rollouts`));

/** Leaves out the problems that say only that a rollout was not rendered. */
export const checkedLines = ({ problems }) => lines({ problems: problems.filter(({ unrendered }) => !unrendered) });

/** Merges maps by key, and lists of maps by position. */
function merge(base, added) {
  if (typeof base !== 'object' || typeof added !== 'object') return added;
  for (const key of Object.keys(added)) base[key] = merge(base[key], added[key]);
  return base;
}

export const FILE_LINE = /^# (Add to )?(rollouts\/\S+)\n/;
export const withAdded = (text, example) => stringify(merge(parse(text), parse(example)));

/**
 * Checks one YAML example, and leaves it in `repo` for the page's later ones. Its first line says what it is:
 *
 *   # rollouts/PATH          a whole file of the config repo
 *   # Add to rollouts/PATH   fields to merge into that file
 *   # extensions.yaml        the operator's plugins and Prometheus servers
 *   # fleet.yaml             the clusters that `dev` simulates
 *   apiVersion: rbac...      a role for the hub, which is read as any manifest is
 */
async function problemsOf(example, repo, tools) {
  if (example.startsWith('# extensions.yaml\n')) {
    parseExtensions(example);
    return [];
  }
  if (example.startsWith('# fleet.yaml\n')) return lines(parseFleet('fleet.yaml', Buffer.from(example)));
  if (example.startsWith('apiVersion: rbac.authorization.k8s.io/'))
    return lines(await load({ ...(await exampleFiles('starter')), 'rollouts/hello/manifests/role.yaml': example }));

  const [, adding, file] = FILE_LINE.exec(example) ?? [];
  if (!file) return [`The first line does not say what this example is: ${example}`];
  if (adding && !repo[file]) return [`There is no ${file} to add to.`];
  repo[file] = adding ? withAdded(repo[file], example) : example;

  const config = await load(repo, { featureGates: { ClusterUpgradeGroup: true }, tools });
  if (config.problems.length > 0) return checkedLines(config);
  const isWorkload = [...config.rollouts.values()].some(({ files }) => files.slice(1).includes(file));
  const isConfig = parseFile(file, Buffer.from(repo[file])).documents.every(declare);
  return isWorkload || isConfig ? [] : [`Rollwave would ignore ${file}.`];
}

/**
 * A page's examples build on the first folder of `examples/` that it links to, or else on what `rollwave init` writes.
 * Without `tools`, only the fields and paths of a chart's or an overlay's rollout are checked.
 */
export async function exampleProblems(text, tools?: RenderTools) {
  const repo = await exampleFiles(/\/examples\/([\w-]+)\)/.exec(text)?.[1] ?? 'starter');
  const problems: string[] = [];
  for (const [, indent, language, body] of text.matchAll(FENCE))
    if (/^ya?ml$/i.test(language))
      problems.push(...(await problemsOf(body.replace(new RegExp(`^${indent}`, 'gm'), ''), repo, tools)));
  return problems;
}
