import type { ClusterValues } from '../base/cluster-variables.ts';
import { contentHash } from '../base/json.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Revision, WorkStep } from '../model/revision.ts';
import { renderForCluster } from '../works/cluster-render.ts';
import { variantFor, variantIndex } from '../works/variants.ts';
import { worksOf } from './objects.ts';
import type { Variant } from './plan.ts';

/** With more renderings than this, a diff for each is too slow to make and too long to read. */
const MOST_RENDERINGS = 20;

/** A diff must hide the values of Secrets. */
export type Diff = (from: Revision | undefined, to: Revision | undefined) => Variant['resources'];

/** A rendering is the old and the new revision as some clusters get them. */
export interface Rendering {
  clusters: string[];
  from: Revision | undefined;
  to: Revision | undefined;
}

export interface Renderings {
  groups: Rendering[];
  /** Each cluster that lacks a variable's value has one problem. */
  problems: string[];
  /** The clusters differ too much, so `groups` keep their variables as written. */
  unfilled: boolean;
}

/** Where a variable's value is missing, the step stays as it is written. */
function render(
  revision: Revision | undefined,
  cluster: ClusterValues,
  fill: boolean,
  problems: string[] = [],
): Revision | undefined {
  const works = worksOf(revision);
  if (!revision || !works) return revision;
  const content = { ...variantFor(works, cluster.labels), substitute: fill && works.substitute };
  const steps = content.parts.map((step): WorkStep => {
    const rendered = renderForCluster(content, step, cluster);
    if ('spec' in rendered) return { ...step, spec: rendered.spec };
    problems.push(rendered.problem);
    return step;
  });
  return { hash: revision.hash, content: { target: 'works', parts: steps, safeDefaults: content.safeDefaults } };
}

function overridesMet(revision: Revision | undefined, { labels }: ClusterValues): unknown[] {
  const works = worksOf(revision);
  const patched = (works?.overrides ?? []).map(({ clusterSelector }) => matchesSelector(clusterSelector, labels));
  return [works && variantIndex(works, labels), ...patched];
}

export function renderingsOf(
  from: Revision | undefined,
  to: Revision | undefined,
  clusters: readonly ClusterValues[],
): Renderings {
  if (clusters.length === 0) return { groups: [{ clusters: [], from, to }], problems: [], unfilled: false };
  const filled = new Map<string, Rendering>();
  const written = new Map<string, Rendering>();
  const join = (groups: Map<string, Rendering>, key: string, cluster: ClusterValues, fill: boolean): void => {
    const group = groups.get(key) ?? { clusters: [], from: render(from, cluster, fill), to: render(to, cluster, fill) };
    group.clusters.push(cluster.name);
    groups.set(key, group);
  };
  const problems: string[] = [];
  const hasVariables = worksOf(from)?.substitute || worksOf(to)?.substitute;
  for (const cluster of clusters) {
    join(written, [from, to].map((revision) => overridesMet(revision, cluster)).join('|'), cluster, false);
    if (!hasVariables) continue;
    const missing: string[] = [];
    const own = render(to, cluster, true, missing);
    problems.push(...missing.slice(0, 1));
    if (filled.size <= MOST_RENDERINGS) join(filled, contentHash([render(from, cluster, true), own]), cluster, true);
  }
  const unfilled = filled.size > MOST_RENDERINGS;
  return { groups: [...(hasVariables && !unfilled ? filled : written).values()], problems, unfilled };
}

/** Clusters share a variant if the same things change on them, even if their manifests differ. The largest change is first. */
export function variantsOf(groups: readonly Rendering[], diff: Diff): Variant[] {
  const variants = new Map<string, Variant>();
  for (const { clusters, from, to } of groups) {
    const resources = diff(from, to);
    const key = contentHash(resources.map((each) => ({ ...each, patch: each.patch.replace(/^@@.*/gm, '') })));
    const same = variants.get(key) ?? { clusters: [], resources };
    variants.set(key, { ...same, clusters: [...same.clusters, ...clusters].sort() });
  }
  const isSpared = ({ resources }: Variant): number => Number(resources.length === 0);
  return [...variants.values()].sort((a, b) => isSpared(a) - isSpared(b) || b.clusters.length - a.clusters.length);
}
