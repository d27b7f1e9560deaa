import pLimit from 'p-limit';
import type { PostponedEdit, Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { type RolloutKey, rolloutKey } from '../../core/model/spec.ts';
import type { ValidRollout } from '../../core/repo-index/next-desired.ts';
import { ownedObjects } from '../../core/works/owned-objects.ts';
import type { RenderTools } from '../../ports/renderer.ts';
import type { Built, Memo } from '../files/memo.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import { Packed } from '../packed.ts';
import { RepoLimit } from '../repo-limit.ts';
import { RenderError } from '../sources/render.ts';
import { firstProblems } from '../workload/first-problems.ts';
import type { BuildOptions } from '../workload/revision.ts';
import { packedRevision } from './packed-revision.ts';
import { fingerprint, locateFaults, type UnbuiltRollout } from './unbuilt.ts';

/** A rollout's files, renderings and their parsed forms are all in memory while it is built. */
const RENDERED_AT_ONCE = 4;
/** Rollouts can share files, so their revisions can be far larger than the repo. Those past this size are built again. */
const PACKED_REVISION_BYTES = 48 * 2 ** 20;

interface Result {
  summary: Built;
  content: Packed<Revision['content']>;
}

export interface LoadedRollout extends ValidRollout {
  /** This throws `RenderError` if the memo knew the hash, and a chart can no longer be rendered to it. */
  revision(): Promise<Revision>;
}

export interface RolloutOptions {
  workManifestBytes: number;
  /** The commit was checked when it was merged, so an orphaning rule that has outlived its manifest is accepted. */
  merged?: boolean;
  /** Without these, a chart or overlay that the memo does not know stays unrendered. */
  tools?: RenderTools;
  /** Once this gives false, what is still to be rendered is left for the next load. */
  hasTime?(): boolean;
}

const UNRENDERED = {
  cause: 'Its chart or overlay was not rendered.',
  fix: 'Rollwave renders only for authors with write access.',
  unrendered: true,
} as const;
const POSTPONED = {
  cause: 'There was no time left to render it.',
  fix: 'Other rollouts were rendered first.',
  temporary: true,
} as const;

/** Builds the rollouts of one load, and notes what the next load need not do again. */
export class RolloutBuilder {
  readonly hashes: Memo['hashes'] = new Map();
  readonly failures: Memo['failures'] = new Map();
  readonly postponed = new Map<RolloutKey, Omit<PostponedEdit, 'change'>>();
  readonly #repo: RepoFiles;
  readonly #memo: Memo;
  readonly #options: RolloutOptions;
  readonly #rendering = pLimit(RENDERED_AT_ONCE);
  readonly #building = pLimit(1);
  readonly #objects = new RepoLimit('delivered');
  #packedBytes = 0;

  constructor(repo: RepoFiles, memo: Memo, options: RolloutOptions) {
    this.#repo = repo;
    this.#memo = memo;
    this.#options = options;
  }

  /** When the memo knows the hash, no file is read until someone asks for the revision. */
  async load(unbuilt: UnbuiltRollout): Promise<LoadedRollout | Problem[]> {
    const { spec, steps, place, files, faults, places, problems = [] } = unbuilt;
    const placed = faults.map((fault) => ({ ...fault, in: fault.in ?? place }));
    if (placed.length + problems.length > 0) return [...(await locateFaults(placed, this.#repo)), ...problems];
    const paths = [...new Set(files.map(({ path }) => path))];
    const inputs = fingerprint(unbuilt);
    const rollout = {
      spec,
      steps: steps.filter(Boolean),
      line: place.line,
      files: paths,
      inputs,
      ...(places && { places }),
    };

    const renderer = unbuilt.inputs && this.#options.tools?.renderer.id;
    const stillHolds = <T extends { renderer?: string }>(known: T | undefined): T | undefined =>
      renderer === undefined || known?.renderer === renderer ? known : undefined;
    const known = stillHolds(this.#memo.hashes.get(inputs));
    if (known) return { ...rollout, ...this.#keep(inputs, unbuilt, known) };
    // A problem has a line, which any edit of the rollout's file may move.
    const failureKey = `${inputs} ${files[0]?.id}`;
    const failure = stillHolds(this.#memo.failures.get(failureKey));
    const built = failure
      ? new RenderError(failure.problems, true)
      : await this.#build(unbuilt, this.#optionsFor(rolloutKey(spec)));
    if (built instanceof RenderError && built.byRenderer)
      this.failures.set(failureKey, failure ?? { renderer, problems: built.problems });
    if (built instanceof RenderError || Array.isArray(built)) {
      const found = Array.isArray(built) ? built : built.problems;
      if (found.some(({ temporary }) => temporary)) this.postponed.set(rolloutKey(spec), { inputs, spec });
      return found;
    }
    return {
      ...rollout,
      ...this.#keep(inputs, unbuilt, { ...built.summary, ...(renderer && { renderer }) }, built.content),
    };
  }

  #keep(
    inputs: string,
    unbuilt: UnbuiltRollout,
    summary: Built,
    content?: Result['content'],
  ): Built & Pick<LoadedRollout, 'revision'> {
    this.#objects.add(rolloutKey(unbuilt.spec), Object.keys(summary.objects ?? {}).length, unbuilt.place);
    this.hashes.set(inputs, summary);
    this.#packedBytes += content?.bytes ?? 0;
    const kept = this.#packedBytes <= PACKED_REVISION_BYTES ? content : undefined;
    const { hash } = summary;
    return { ...summary, revision: async () => packedRevision(hash, kept ?? (await this.#rebuild(unbuilt, hash))) };
  }

  #optionsFor(key: RolloutKey): BuildOptions {
    const { workManifestBytes: maxBytes, merged = false } = this.#options;
    return { maxBytes, matchedBefore: (rule) => merged || !!this.#memo.orphaningRules[key]?.includes(rule) };
  }

  /** Nothing that comes out of here holds on to a manifest, or to the text that it was parsed from. */
  async #buildAndPack(
    { build, place }: UnbuiltRollout,
    options: BuildOptions,
    tools?: RenderTools,
  ): Promise<Result | Problem[]> {
    // Nothing more is built once the repo is refused.
    this.#objects.check();
    const built = await build(options, tools);
    if (Array.isArray(built)) return structuredClone(firstProblems(built, place));
    const { hash, content, notes = [] } = built;
    const summary = { hash, objects: ownedObjects(built), ...(notes.length > 0 && { notes }) };
    return { summary: structuredClone(summary), content: new Packed(content) };
  }

  async #build(
    unbuilt: UnbuiltRollout,
    options: BuildOptions,
    urgent = false,
  ): Promise<Result | Problem[] | RenderError> {
    const { inputs, files, place } = unbuilt;
    const { tools, hasTime } = this.#options;
    if (!inputs) {
      // Files are fetched side by side, and only the work on them takes turns.
      await Promise.all(files.map((file) => this.#repo.parse(file)));
      return this.#building(() => this.#buildAndPack(unbuilt, options));
    }
    const at = { file: place.file, line: place.line };
    if (!tools) return [{ ...at, ...UNRENDERED }];
    try {
      return await this.#rendering(() =>
        !urgent && hasTime?.() === false ? [{ ...at, ...POSTPONED }] : this.#buildAndPack(unbuilt, options, tools),
      );
    } catch (error) {
      if (error instanceof RenderError) return error;
      throw error;
    }
  }

  async #rebuild(unbuilt: UnbuiltRollout, hash: string): Promise<Result['content']> {
    const built = await this.#build(
      unbuilt,
      { maxBytes: this.#options.workManifestBytes, matchedBefore: () => true },
      true,
    );
    if (built instanceof RenderError) throw built;
    if (!Array.isArray(built) && built.summary.hash === hash) return built.content;
    const { spec, inputs, place } = unbuilt;
    if (!inputs) throw new Error(`The files of ${rolloutKey(spec)} changed while they were being read.`);
    const cause = 'The same files no longer render to the same objects.';
    const fix = 'Look for values that the chart makes up, such as a time, and set them.';
    throw new RenderError([{ file: place.file, line: place.line, cause, fix }]);
  }
}
