import { spawnSync } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { KIND_NAMES, schemaFile, schemaFiles } from '../config/json-schema.ts';
import { plainText } from '../report/text.ts';
import { exampleFiles } from '../sandbox/example.ts';
import { CliFailure } from './failure.ts';

/** The schemas live outside the config root, where every JSON file would be read on each merge. */
const SCHEMAS = '.rollwave/schemas';

const exists = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

function withSchemaComment(path: string, text: string): string {
  const kind = KIND_NAMES.find((name) => new RegExp(`^kind: ${name}$`, 'm').test(text));
  if (!kind) return text;
  return `# yaml-language-server: $schema=${posix.relative(posix.dirname(path), SCHEMAS)}/${schemaFile(kind)}\n${text}`;
}

function gitInit(dir: string): void {
  const { error, status, stderr } = spawnSync('git', ['-C', dir, 'init', '--quiet', '--initial-branch=main'], {
    encoding: 'utf8',
  });
  if (status !== 0) throw new CliFailure(`Could not run git init: ${plainText(error?.message ?? stderr.trim())}`);
}

function nextCommands(dir: string): string[] {
  const word = /^[\w./][\w./-]*$/.test(dir) ? dir : `'${dir.replaceAll("'", "'\\''")}'`;
  return [
    ...(dir === '.' ? [] : [`cd ${plainText(word)}`]),
    'rollwave validate',
    'git add rollouts .rollwave && git commit -m "Add the first rollout"',
    'rollwave dev --repo .      # rolls it out to a simulated fleet',
    'rollwave status --watch    # in a second terminal',
  ];
}

export async function init(dir: string): Promise<void> {
  if (exists(dir) && !statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw new CliFailure(`${dir} is not a folder. Name a folder, which need not exist.`, 2);
  // The starter selects every cluster, so it must never slip into a repo that drives a real fleet.
  const inUse =
    exists(join(dir, 'rollouts')) && readdirSync(join(dir, 'rollouts')).some((name) => !name.startsWith('.'));
  const starter = Object.entries(inUse ? {} : await exampleFiles('starter'));
  const files = [
    ...starter.map(([path, text]) => [path, withSchemaComment(path, text)] as const),
    ...[...schemaFiles()].map(([name, text]) => [`${SCHEMAS}/${name}`, text] as const),
  ].filter(([path]) => !exists(join(dir, path)));
  mkdirSync(dir, { recursive: true });
  if (!exists(join(dir, '.git'))) gitInit(dir);
  for (const [path, text] of files) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { flag: 'wx' });
  }
  const created = new Set(files.map(([path]) => (path.startsWith(SCHEMAS) ? `${SCHEMAS}/` : path)));
  for (const path of created) console.log(`Created ${path}`);
  if (inUse) console.log('rollouts/ already has files, so nothing was added to it.');
  else console.log(['', 'Next:', ...nextCommands(dir).map((line) => `  ${line}`)].join('\n'));
}
