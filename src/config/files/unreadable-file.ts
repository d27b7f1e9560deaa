import { LIMITS } from '../../core/base/limits.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { SourceFile } from '../../ports/config-source.ts';

/** Says why a file cannot be read, as far as its listing tells. */
export function whyUnreadable({ path: file, type, size }: SourceFile): Problem | undefined {
  if (type !== 'file') {
    const cause = `This is a ${type === 'symlink' ? 'symbolic link' : 'submodule'}, and those are not followed.`;
    const fix = 'Commit the files themselves. To share manifests, name their real path in "manifests".';
    return { file, line: 1, cause, fix };
  }
  const cause = `The file is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MB.`;
  return size > LIMITS.fileBytes ? { file, line: 1, cause, fix: 'Split it.' } : undefined;
}
