import { posix } from 'node:path';
import type { SourceFile } from '../../ports/config-source.ts';
import { contains, lineage, mayHoldDocuments, type RepoFiles, resolvePath } from '../files/repo-files.ts';
import type { Scan } from '../files/scan.ts';
import type { DeclarationOf } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { quote } from '../suggest.ts';
import { RENDER_FIRST } from '../yaml/documents.ts';

const SOURCE_MARKER = /(^|\/)(kustomization\.ya?ml|Kustomization|Chart\.yaml)$/;
const OWN_FOLDER = 'Move the manifests into a folder of their own, and name that.';

/**
 * The chart whose templates `path` is among. Anything else below a chart may be rendered output, and so may a
 * `templates` folder without a chart. Finding `path` has listed these folders already, so GitHub is asked nothing more.
 */
async function enclosingChart(path: string, repo: RepoFiles): Promise<SourceFile | undefined> {
  for (const folder of lineage(path).filter((each) => posix.basename(each) === 'templates')) {
    const [chart] = await repo.list(posix.join(posix.dirname(folder), 'Chart.yaml'));
    if (chart) return chart;
  }
  return undefined;
}

async function filesNamed(
  written: string,
  own: string,
  repo: RepoFiles,
  config: ReadonlyMap<string, Scan>,
): Promise<{ files: SourceFile[] } | { reason: string; fix: string }> {
  if (/^([/\\]|[a-z]+:[/\\])/i.test(written)) {
    return {
      reason: 'is not a relative path',
      fix: 'Commit the manifests, and name them from the folder of this file.',
    };
  }
  const path = resolvePath(posix.dirname(own), written);
  if (path === undefined) return { reason: 'leads out of the repository', fix: 'Name a file or folder inside it.' };
  if (path === own) return { reason: "is the rollout's own file", fix: OWN_FOLDER };
  const listed = await repo.list(path);
  if (listed.length === 0) {
    const fix = written.includes('*')
      ? 'Name the folder: patterns are not expanded.'
      : 'Paths start at the folder of this file, are case-sensitive, and do not pass through links. Git keeps no empty folder.';
    return { reason: `names ${quote(path)}, which does not exist or is empty`, fix };
  }
  const marker = listed.find((file) => SOURCE_MARKER.test(file.path)) ?? (await enclosingChart(path, repo));
  if (marker) return { reason: `is Helm or Kustomize source (see ${marker.path}), not manifests`, fix: RENDER_FIRST };
  const files = listed.filter((file) => file.path !== own && (file.path === path || mayHoldDocuments(file)));
  if (files.length === 0)
    return { reason: 'holds no .yaml, .yml or .json manifests', fix: 'Add the manifests, or remove the entry.' };
  if (!contains(path, own)) return { files };
  const neighbour = files.find((file) => config.get(file.path)?.declarations);
  if (neighbour)
    return {
      reason: `holds both this rollout and ${neighbour.path}, which could be config or workload`,
      fix: OWN_FOLDER,
    };
  if (config.get(own)?.foreign)
    return { reason: "holds the rollout's own file, whose other documents would not be delivered", fix: OWN_FOLDER };
  return { files };
}

/** The files that a rollout's `manifests` name: for each step, each once. It reads none of them. */
export async function workloadFiles(
  rollout: DeclarationOf<'rollout'>,
  repo: RepoFiles,
  config: ReadonlyMap<string, Scan>,
): Promise<{ steps: SourceFile[][]; faults: Fault[] }> {
  const steps = (rollout.valid?.parts ?? []).map(() => new Map<string, SourceFile>());
  const faults: Fault[] = [];
  for (const { written, path, step } of rollout.manifests) {
    const named = await filesNamed(written, rollout.file, repo, config);
    if ('files' in named) for (const file of named.files) steps[step]?.set(file.path, file);
    else faults.push({ path, cause: `${quote(written)} ${named.reason}.`, fix: named.fix });
  }
  return { steps: steps.map((files) => [...files.values()]), faults };
}
