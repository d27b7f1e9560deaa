// Installs and builds whatever is missing or out of date, so that npm scripts work on a fresh clone.
import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const newest = (folder) =>
  Math.max(...readdirSync(join(root, folder), { recursive: true }).map((name) => modified(join(folder, name))));

function npm(...args) {
  const { status } = spawnSync('npm', args, { cwd: root, stdio: 'inherit', shell: process.platform === 'win32' });
  if (status !== 0) process.exit(status ?? 1);
}

const built = Math.min(modified('dist/src/cli/main.js'), modified('dist/src/generated/page.js'));
const edited = Math.max(...['src', 'functions', 'infra', 'examples/plugin'].map(newest));

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  npm('ci', '--include=dev', '--no-audit', '--no-fund', '--loglevel=error');
} else if (built < edited) {
  npm('run', '--silent', 'build');
}
