import { clip } from '../core/base/prose.ts';
import type { PolicyView, RolloutView, RunView } from '../core/view/types.ts';

/** Lambda answers with at most 6 MB. This leaves room for a body that compresses badly and is then put in base64. */
const BODY_BYTES = 4_500_000;
const SHORT_REASON_CHARS = 100;
const WHOLE_REASONS_PER_RUN = 200;
/** These shares of each wave's and each policy's clusters are tried in turn. Clusters come worst first, and the counts stay exact. */
const SHARES = [1, 1 / 2, 1 / 8, 1 / 64, 0];

function trimmed(run: RunView | undefined, share: number): RunView | undefined {
  if (!run) return undefined;
  const whole = WHOLE_REASONS_PER_RUN / run.waves.length;
  const waves = run.waves.map((wave) => ({
    ...wave,
    clusters: wave.clusters
      .slice(0, Math.ceil(wave.clusters.length * share))
      .map((cluster, at) =>
        at < whole || !cluster.reason ? cluster : { ...cluster, reason: clip(cluster.reason, SHORT_REASON_CHARS) },
      ),
  }));
  return { ...run, waves };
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
export function renderToFit(view: RolloutView, render: (view: RolloutView) => string): string {
  let body = render(view);
  for (const share of SHARES) {
    // Lambda counts the body as a string inside its own JSON.
    if (Buffer.byteLength(JSON.stringify(body)) <= BODY_BYTES) break;
    const policies = view.policies?.map((policy) => trimmedPolicy(policy, share));
    body = render({ ...view, policies, run: trimmed(view.run, share), undone: trimmed(view.undone, share) });
  }
  return body;
}
