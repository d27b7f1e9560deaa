import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { declare } from '../../src/config/kinds/index.ts';
import { parseFile } from '../../src/config/yaml/documents.ts';
import { parseExtensions } from '../../src/plugins/registry.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { lines, load } from '../config/repo.ts';

const HOME = join(import.meta.dirname, '../..');
const read = (path) => readFileSync(join(HOME, path), 'utf8');
const exists = (path) => existsSync(join(HOME, path));
const filesIn = (folder) =>
  readdirSync(join(HOME, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => posix.relative(HOME, join(entry.parentPath, entry.name)));

const MANUAL = filesIn('docs').filter((path) => path.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', ...MANUAL];
const FENCE = /^( *)```(\w*).*\n([\s\S]*?)^\1```/gm;
const prose = (text) => text.replace(FENCE, '');

/** The relative links in a page, with their paths from the repo's root. */
const linksIn = (page, text = read(page)) =>
  [...prose(text).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    path: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  }));

/** As GitHub derives them from the headings. */
const anchorsIn = (page) =>
  [...prose(read(page)).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const broken = (links) =>
  links.filter(({ path, anchor }) => !exists(path) || (anchor && !anchorsIn(path).includes(anchor)));

/** Merges maps by key, and lists of maps by position. */
function merge(base, added) {
  if (typeof base !== 'object' || typeof added !== 'object') return added;
  for (const key of Object.keys(added)) base[key] = merge(base[key], added[key]);
  return base;
}

/**
 * Checks one YAML example, and leaves it in `repo` for the page's later ones. Its first line says what it is:
 *
 *   # rollouts/PATH          a whole file of the config repo
 *   # Add to rollouts/PATH   fields to merge into that file
 *   # extensions.yaml        the operator's plugins and Prometheus servers
 *   apiVersion: rbac...      a role for the hub, which is read as any manifest is
 */
async function problemsOf(example, repo) {
  if (example.startsWith('# extensions.yaml\n')) {
    parseExtensions(example);
    return [];
  }
  if (example.startsWith('apiVersion: rbac.authorization.k8s.io/'))
    return lines(await load({ ...(await exampleFiles('starter')), 'rollouts/hello/manifests/role.yaml': example }));

  const [, adding, file] = /^# (Add to )?(rollouts\/\S+)\n/.exec(example) ?? [];
  if (!file) return [`The first line does not say what this example is: ${example}`];
  if (adding && !repo[file]) return [`There is no ${file} to add to.`];
  repo[file] = adding ? stringify(merge(parse(repo[file]), parse(example))) : example;

  const config = await load(repo, { featureGates: { ClusterUpgradeGroup: true } });
  if (config.problems.length > 0) return lines(config);
  const isWorkload = [...config.rollouts.values()].some(({ files }) => files.slice(1).includes(file));
  const isConfig = parseFile(file, Buffer.from(repo[file])).documents.every(declare);
  return isWorkload || isConfig ? [] : [`Rollwave would ignore ${file}.`];
}

/** A page's examples build on the first folder of `examples/` that it links to, or else on what `rollwave init` writes. */
async function exampleProblems(text) {
  const repo = await exampleFiles(/\/examples\/([\w-]+)\)/.exec(text)?.[1] ?? 'starter');
  const problems: string[] = [];
  for (const [, indent, language, body] of text.matchAll(FENCE))
    if (/^ya?ml$/i.test(language))
      problems.push(...(await problemsOf(body.replace(new RegExp(`^${indent}`, 'gm'), ''), repo)));
  return problems;
}

describe.each(PAGES)('%s', (page) => {
  it('has no broken link', () => expect(broken(linksIn(page))).toEqual([]));

  it('has only valid YAML examples', async () => expect(await exampleProblems(read(page))).toEqual([]));

  it('names the language of each code block, so that no YAML goes unchecked', () => {
    // The diagram on the architecture page is the one block that is no language at all.
    const unnamed = [...read(page).matchAll(FENCE)].filter(([, , language, body]) => !language && !body.includes('──'));
    expect(unnamed.map(([block]) => block)).toEqual([]);
  });

  it('runs only built files that have a source', () => {
    const sources = [...read(page).matchAll(/dist\/(src\/[\w/-]+)\.js/g)].map(([, path]) => `${path}.ts`);
    expect(sources.filter((path) => !exists(path))).toEqual([]);
  });

  it('names only files and folders that exist', () => {
    const paths = [...read(page).matchAll(/`((?:src|test|infra|examples)\/[\w./-]+)`/g)].map(([, path]) => path);
    expect(paths.filter((path) => !exists(path))).toEqual([]);
  });
});

it('the index links to every page', () => {
  const listed = ['docs/README.md', ...linksIn('docs/README.md').map(({ path }) => path)];
  expect(MANUAL.filter((page) => !listed.includes(page))).toEqual([]);
});

it('the pages that messages and comments name exist', () => {
  const named = ['serverless.yml', ...['src', 'functions', 'infra', 'examples'].flatMap(filesIn)].flatMap((file) =>
    [...read(file).matchAll(/\b(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, path, anchor]) => ({
      file,
      path,
      anchor,
    })),
  );
  expect(named).not.toEqual([]);
  expect(broken(named)).toEqual([]);
});

describe('these checks catch', () => {
  it('a link to a missing page or heading', () => {
    const text = '[a](guides/steps.md), [b](guides/gone.md), [c](#guides) and [d](#gone)';
    expect(broken(linksIn('docs/README.md', text))).toEqual([
      { path: 'docs/guides/gone.md' },
      { path: 'docs/README.md', anchor: 'gone' },
    ]);
  });

  it.each([
    ['a mistyped field', '# Add to rollouts/hello/rollout.yaml\nspec: { aprovers: [a] }', /aprovers/],
    ['a file that nothing reads', '# rollouts/map.yaml\n{ apiVersion: v1, kind: ConfigMap }', /would ignore/],
    ['a wrong extension', '# extensions.yaml\nplugins: [{ name: a, endpoint: nowhere }]', /host:port/],
    ['an example of no known sort', 'spec: {}', /does not say/],
  ])('%s', async (_, example, problem) => {
    expect(await exampleProblems(`\`\`\`yaml\n${example}\n\`\`\``).then(String, String)).toMatch(problem);
  });
});
