import { posix } from 'node:path';
import { type JsonObject, objectsAt, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import { contains, type SourceFile } from '../../ports/config-source.ts';
import { IGNORE_FILE } from '../files/ignore-file.ts';
import { pathAndParents, resolvePath } from '../files/paths.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import type { Scans } from '../files/scan.ts';
import type { DeclarationOf } from '../kinds/declaration.ts';
import type { Fault } from '../kinds/fault.ts';
import { checkRollout } from '../kinds/rollout.ts';
import { stepDependencies } from '../kinds/workload.ts';
import { quote } from '../suggest.ts';
import { type Located, RENDER_FIRST, unwrapLists, within } from '../yaml/documents.ts';
import type { Workload } from './revision.ts';

const SOURCE_MARKER = /(^|\/)(kustomization\.ya?ml|Kustomization|Chart\.yaml)$/;
const OWN_FOLDER = 'Move the manifests into a folder of their own, and name that.';
const INLINE = ['manifestWorkTemplate', 'workload', 'manifests'];

/**
 * Finds the chart whose templates `path` is among. Anything else below a chart may be rendered output, and so may a
 * `templates` folder without a chart. Listing `path` has read these folders already, so this costs no GitHub request.
 */
async function enclosingChart(path: string, repo: RepoFiles): Promise<SourceFile | undefined> {
  for (const folder of pathAndParents(path).filter((each) => posix.basename(each) === 'templates')) {
    const [chart] = await repo.list(posix.join(posix.dirname(folder), 'Chart.yaml'));
    if (chart && SOURCE_MARKER.test(chart.path)) return chart;
  }
  return undefined;
}

async function filesNamed(
  written: string,
  ownFile: string,
  repo: RepoFiles,
  config: Scans,
): Promise<{ files: SourceFile[] } | { reason: string; fix: string }> {
  if (/^([/\\]|[a-z]+:[/\\])/i.test(written)) {
    const fix = 'Commit the manifests, and name them from the folder of this file.';
    return { reason: 'is not a relative path', fix };
  }
  const path = resolvePath(posix.dirname(ownFile), written);
  if (path === undefined) return { reason: 'leads out of the repository', fix: 'Name a file or folder inside it.' };
  if (path === ownFile) return { reason: "is the rollout's own file", fix: OWN_FOLDER };
  const listed = await repo.list(path);
  if (listed.length === 0) {
    if ((await repo.listWithIgnored(path)).length > 0)
      return { reason: `is hidden by ${IGNORE_FILE}`, fix: 'Change the pattern, or remove the entry.' };
    const fix = written.includes('*')
      ? 'Name the folder: patterns are not expanded.'
      : 'Paths start at the folder of this file, and are case-sensitive. Git keeps no empty folder and no file that it ignores.';
    return { reason: `names ${quote(path)}, which does not exist or is empty`, fix };
  }
  const marker = listed.find((file) => SOURCE_MARKER.test(file.path)) ?? (await enclosingChart(path, repo));
  if (marker) return { reason: `is Helm or Kustomize source (see ${marker.path}), not manifests`, fix: RENDER_FIRST };
  const files = (await repo.listDocuments(path)).filter((file) => file.path !== ownFile);
  if (files.length === 0)
    return { reason: 'holds no .yaml, .yml or .json manifests', fix: 'Add the manifests, or remove the entry.' };
  const neighbour = files.find((file) => config.get(file.path)?.declarations);
  if (!contains(path, ownFile)) {
    const fix = 'Name only files that hold the workload. To deliver that file, move or rename it.';
    return neighbour ? { reason: `takes in ${neighbour.path}, which is config already`, fix } : { files };
  }
  if (neighbour)
    return {
      reason: `holds both this rollout and ${neighbour.path}, which could be config or workload`,
      fix: OWN_FOLDER,
    };
  if (config.get(ownFile)?.foreign)
    return { reason: "holds the rollout's own file, whose other documents would not be delivered", fix: OWN_FOLDER };
  return { files };
}

async function readSources(document: Located, files: SourceFile[][], repo: RepoFiles): Promise<Workload | Problem[]> {
  const { data: rollout, problems } = checkRollout(document);
  if (!rollout) return problems;
  const parsed = await Promise.all(files.map((ofStep) => Promise.all(ofStep.map((file) => repo.parse(file)))));
  const unreadable = parsed.flat().flatMap(({ problem }) => problem ?? []);
  if (unreadable.length > 0) return unreadable;
  const { metadata, spec } = rollout;
  const dependencies = stepDependencies(spec);
  const raw = spec.steps ? objectsAt(document.value, 'spec', 'steps') : [valueAt(document.value, 'spec')];
  const steps = (spec.steps ?? [{ ...spec, name: '' }]).map(({ name, manifestWorkTemplate }, step) => {
    const at = spec.steps ? ['spec', 'steps', step] : ['spec'];
    const listed = valueAt(raw[step], ...INLINE);
    const inline = (Array.isArray(listed) ? listed : []).flatMap((value, index) =>
      unwrapLists(within(document, [...at, ...INLINE, index], value)),
    );
    const sourced = (parsed[step] ?? []).flatMap(({ documents }) => documents);
    const fix = `Split them over ${name ? 'more steps' : 'spec.steps'}: each step is a work of its own.`;
    const ifTooLarge = { document, path: [...at, 'manifests'], fix };
    const template = manifestWorkTemplate as JsonObject;
    return { name, at, dependsOn: dependencies.get(name), template, inline, sourced, ifTooLarge };
  });
  return { document, metadata, spec, steps };
}

/**
 * Lists the files that a rollout's sources of manifests need, and reads none of them. `files` must hold every file
 * that `read` depends on, because the memo skips `read` while those files are unchanged.
 */
export async function findSources(
  rollout: DeclarationOf<'rollout'>,
  repo: RepoFiles,
  config: Scans,
): Promise<{ files: SourceFile[]; faults: Fault[]; read(): Promise<Workload | Problem[]> }> {
  const steps = (rollout.valid?.steps ?? []).map(() => new Map<string, SourceFile>());
  const faults: Fault[] = [];
  for (const { written, path, step } of rollout.manifests) {
    const named = await filesNamed(written, rollout.file, repo, config);
    if ('files' in named) for (const file of named.files) steps[step]?.set(file.path, file);
    else faults.push({ path, cause: `${quote(written)} ${named.reason}.`, fix: named.fix });
  }
  const files = steps.map((ofStep) => [...ofStep.values()]);
  return { files: files.flat(), faults, read: async () => readSources(await repo.document(rollout), files, repo) };
}
