import { posix } from 'node:path';
import pLimit from 'p-limit';
import { LIMITS } from '../../core/base/limits.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';
import { type Located, type ParsedFile, parseFile } from '../yaml/documents.ts';

/** This is well under the number of concurrent requests at which GitHub starts to refuse. */
const CONCURRENT_READS = 8;

/** Gives the path from the repo's root, or undefined if it leads out of the repo. */
export function resolvePath(folder: string, relative: string): string | undefined {
  const path = posix.join(folder, relative.replaceAll('\\', '/')).replace(/\/$/, '');
  if (path === '..' || path.startsWith('../') || path.includes('\0')) return undefined;
  return path === '.' ? '' : path;
}

export function contains(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

export function pathAndParents(path: string): string[] {
  const names = path.split('/');
  return ['', ...names.map((_, index) => names.slice(0, index + 1).join('/'))];
}

/** A link without an extension may stand for a folder of documents. */
export function mayHoldDocuments({ path, type }: SourceFile): boolean {
  return /\.(ya?ml|json)$/i.test(path) || type === 'submodule' || (type === 'symlink' && posix.extname(path) === '');
}

function whyUnreadable({ path: file, type, size }: SourceFile): Problem | undefined {
  if (type !== 'file') {
    const cause = `This is a ${type === 'symlink' ? 'symbolic link' : 'submodule'}, and those are not followed.`;
    const fix = 'Commit the files themselves. To share manifests, name their real path in "manifests".';
    return { file, line: 1, cause, fix };
  }
  const cause = `The file is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MB.`;
  return size > LIMITS.fileBytes ? { file, line: 1, cause, fix: 'Split it.' } : undefined;
}

const byPath = (a: SourceFile, b: SourceFile): number => (a.path < b.path ? -1 : 1);

/** Caches a source for the length of one load, so that nothing is listed or read twice. */
export class RepoFiles {
  private readonly source: ConfigSource;
  private readonly root: string;
  private readonly limit = pLimit(CONCURRENT_READS);
  private readonly listings = new Map<string, Promise<SourceFile[]>>();
  private readonly parsed = new Map<string, Promise<ParsedFile>>();
  private underRoot?: Promise<Map<string, SourceFile[]>>;
  private failure?: { error: unknown };

  constructor(source: ConfigSource, root: string) {
    this.source = source;
    this.root = root;
  }

  async list(path: string): Promise<SourceFile[]> {
    if (!contains(this.root, path)) return this.listing(path);
    this.underRoot ??= this.listing(this.root).then(byFolder);
    return (await this.underRoot).get(path) ?? [];
  }

  parse(file: SourceFile): Promise<ParsedFile> {
    const problem = whyUnreadable(file);
    if (problem) return Promise.resolve({ documents: [], problem });
    const parsed =
      this.parsed.get(file.path) ??
      this.enqueue(() => this.source.read(file)).then((bytes) => parseFile(file.path, bytes));
    this.parsed.set(file.path, parsed);
    // A failed read is forgotten, because a later call may find the source working again.
    parsed.catch(() => this.parsed.delete(file.path));
    return parsed;
  }

  async document({ file, index }: { file: string; index: number }): Promise<Located> {
    const [source] = await this.list(file);
    const document = source && (await this.parse(source)).documents[index];
    if (!document) throw new Error(`${file} changed while it was being read.`);
    return document;
  }

  private listing(path: string): Promise<SourceFile[]> {
    const listing =
      this.listings.get(path) ?? this.enqueue(() => this.source.list(path)).then((files) => files.toSorted(byPath));
    this.listings.set(path, listing);
    return listing;
  }

  /** When one call fails, the queued calls fail with it, so that no read goes on after the load has thrown. */
  private enqueue<T>(call: () => Promise<T>): Promise<T> {
    const failureWhenQueued = this.failure;
    return this.limit(async () => {
      if (this.failure && this.failure !== failureWhenQueued) throw this.failure.error;
      try {
        return await call();
      } catch (error) {
        this.failure = { error };
        throw error;
      }
    });
  }
}

function byFolder(files: SourceFile[]): Map<string, SourceFile[]> {
  const folders = new Map<string, SourceFile[]>();
  for (const file of files) {
    for (const folder of pathAndParents(file.path)) {
      const inFolder = folders.get(folder) ?? [];
      inFolder.push(file);
      folders.set(folder, inFolder);
    }
  }
  return folders;
}
