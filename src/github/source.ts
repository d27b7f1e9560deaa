import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { LIMITS } from '../core/base/limits.ts';
import { type ConfigSource, isListedAt, type SourceFile } from '../ports/config-source.ts';
import { ServiceError } from '../ports/system.ts';
import type { Api } from './api.ts';
import { Tree, type TreeEntry } from './tree.ts';

/** A plan reads three trees: the branch's, the pull request's and their merge base's. */
const TREES_KEPT = 3;
/** Each entry also counts for about this much, so that many tiny files are bounded too. */
const BLOB_OVERHEAD_BYTES = 200;
const SYMLINK_MODE = '120000';

const blobSchema = z.object({ encoding: z.literal('base64'), content: z.string() });

export function toFile({ path, sha, size = 0, mode, type }: TreeEntry): SourceFile {
  return { path, id: sha, size, type: type === 'commit' ? 'submodule' : mode === SYMLINK_MODE ? 'symlink' : 'file' };
}

/** Blobs are cached by id, so a new commit costs only the files that it changed. */
export function createSources(api: Api): (commit: string) => ConfigSource {
  const trees = new LRUCache<string, Tree>({ max: TREES_KEPT, memoMethod: (commit) => new Tree(api, commit) });
  const blobs = new LRUCache<string, Uint8Array>({
    maxSize: LIMITS.configBytes,
    sizeCalculation: (bytes) => bytes.length + BLOB_OVERHEAD_BYTES,
  });

  async function read({ path, id, size }: SourceFile): Promise<Uint8Array> {
    const known = blobs.get(id);
    if (known) return known;
    if (size > LIMITS.fileBytes) {
      const message = `${path} has ${size} bytes, and the limit is ${LIMITS.fileBytes}. Split it.`;
      throw new ServiceError('github', 'permanent', message);
    }
    const { content } = await api.call('GET /repos/{owner}/{repo}/git/blobs/{file_sha}', { file_sha: id }, blobSchema);
    const bytes = Buffer.from(content, 'base64');
    if (bytes.length !== size) {
      throw new ServiceError('github', 'retryable', `GitHub sent ${bytes.length} of the ${size} bytes of ${path}.`);
    }
    blobs.set(id, bytes);
    return bytes;
  }

  return (commit) => {
    const tree = trees.memo(commit);
    const list = async (path: string): Promise<SourceFile[]> =>
      (await tree.filesAt(path)).map(toFile).filter((file) => isListedAt(path, file));
    return { list, read };
  };
}
