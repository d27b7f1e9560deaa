export interface SourceFile {
  /** From the repo's root, with forward slashes. */
  path: string;
  /** Changes whenever the content does: the git blob id. */
  id: string;
  size: number;
  type: 'file' | 'symlink' | 'submodule';
}

/** A config repo at one moment. A method that cannot give a whole answer throws; it never gives part of one. */
export interface ConfigSource {
  /** The file at `path`, or every file below it; empty if there is nothing there. The repo's root is `''`. */
  list(path: string): Promise<SourceFile[]>;
  read(file: SourceFile): Promise<Uint8Array>;
}
