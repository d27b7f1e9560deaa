import { clip } from '../core/base/prose.ts';
import type { RolloutStatus } from '../core/view/status.ts';
import type { PolicyView, RunView } from '../core/view/types.ts';

/** Lambda answers with at most 6 MB. This leaves room for a body that compresses badly and is then put in base64. */
export const BODY_BYTES = 4_500_000;
const SHORT_REASON_CHARS = 100;
const WHOLE_REASONS = 200;
/** These shares of each wave's and each policy's clusters are tried in turn. Clusters come worst first, and the counts stay exact. */
const SHARES = [1, 1 / 2, 1 / 8, 1 / 64, 0];

function trimmedList<T extends { reason?: string }>(clusters: T[], share: number, whole: number): T[] {
  return clusters
    .slice(0, Math.ceil(clusters.length * share))
    .map((cluster, at) =>
      at < whole || !cluster.reason ? cluster : { ...cluster, reason: clip(cluster.reason, SHORT_REASON_CHARS) },
    );
}

function trimmed(run: RunView | undefined, share: number): RunView | undefined {
  if (!run) return undefined;
  const whole = WHOLE_REASONS / run.waves.length;
  return { ...run, waves: run.waves.map((wave) => ({ ...wave, clusters: trimmedList(wave.clusters, share, whole) })) };
}

function trimmedPolicy(policy: PolicyView, share: number): PolicyView {
  const some = <T>(list: T[]): T[] => list.slice(0, Math.ceil(list.length * share));
  return {
    ...policy,
    compliant: some(policy.compliant),
    nonCompliant: some(policy.nonCompliant),
    unknown: some(policy.unknown),
  };
}

/** Renders the view whole if that fits a response; else with shorter reasons, and then with fewer clusters. */
export function renderToFit(view: RolloutStatus, render: (view: RolloutStatus) => string): string {
  let body = render(view);
  for (const share of SHARES) {
    // Lambda counts the body as a string inside its own JSON.
    if (Buffer.byteLength(JSON.stringify(body)) <= BODY_BYTES) break;
    const policies = view.policies?.map((policy) => trimmedPolicy(policy, share));
    const [run, undone, asEnded] = [view.run, view.undone, view.asEnded].map((each) => trimmed(each, share));
    const now = { ...view.now, clusters: trimmedList(view.now.clusters, share, WHOLE_REASONS) };
    body = render({ ...view, policies, run, undone, asEnded, now });
  }
  return body;
}
