import { chmod, lstat, mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';

/** The folder may hold the user's other files too, whose modes are not ours to change. */
const OWN_ENTRY = /^(table|table-lock|simulated\.kubeconfig|(github|hub)\.json(\.new)?)$/;
const STICKY = 0o1000;

function isForeign({ uid }: { uid: number }): boolean {
  return uid !== (process.getuid?.() ?? uid);
}

function notPrivate(path: string): Error {
  return new Error(
    `${path} is shared or belongs to another user, and the state holds Secrets. Give --state a folder of your own.`,
  );
}

async function restrict(path: string): Promise<void> {
  const entry = await lstat(path);
  if (isForeign(entry)) throw notPrivate(path);
  if (entry.isFile()) await chmod(path, 0o600);
  if (!entry.isDirectory()) return;
  await chmod(path, 0o700);
  for (const name of await readdir(path)) await restrict(join(path, name));
}

/** Creates the state folder if need be, and closes it and the state in it to other users. */
export async function makeStatePrivate(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const found = await stat(folder);
  // Closing a folder such as /tmp would lock everyone else out of it.
  if (isForeign(found) || found.mode & STICKY) throw notPrivate(folder);
  await chmod(folder, 0o700);
  for (const name of await readdir(folder)) if (OWN_ENTRY.test(name)) await restrict(join(folder, name));
}
