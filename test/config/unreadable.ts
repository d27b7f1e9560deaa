import { linkTo, SUBMODULE } from '../support/memory-source.ts';

export const LFS_POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'ab'.repeat(32)}\nsize 321\n`;

/** What can take the place of a file that held objects, and what the problem then says. */
export const UNREADABLE: [name: string, content: string, cause: RegExp][] = [
  ['a Git LFS pointer', LFS_POINTER, /Git LFS/],
  ['empty', '', /blank/],
  ['white space', '\uFEFF \r\n\t\n', /blank/],
  ["a script's header", '# Generated. Do not edit.\n---\n', /now holds none/],
  ['an error message', 'Error: connection refused\n', /now holds none/],
  ['a link', linkTo('/etc/elsewhere.yaml'), /symbolic link/],
  ['a submodule', SUBMODULE, /submodule/],
];
