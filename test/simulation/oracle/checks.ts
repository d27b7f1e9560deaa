/** Each safeguard has a check of its own, so that a finding says which one is missing. The number is its invariant. */
export const CHECKS = {
  // No cluster is started before the rollouts in `dependsOn` have been healthy on it.
  'dependency-first': 1,
  // No revision becomes stable while most clusters are out of the decisions because they are offline.
  'min-online': 1,
  // A promoted rollout runs only a commit that has become stable in staging.
  'promotion-needs-proof': 1,
  // When the mandatory groups are carried over, the first wave with a change tolerates no failure.
  'stand-in-tolerates-none': 1,
  // A cluster that has passed with the spec which a revision gives it is neither started nor given another spec.
  'unchanged-left-alone': 1,
  // Late clusters obey the strategy's concurrency, and stop while more of them fail than `maxFailures` allows.
  'late-concurrency': 2,
  'late-max-failures': 2,
  // What was queued behind a run that was aborted or breached waits for a `retry` or a new revision.
  'queue-waits-after-stop': 3,
  // `AbortWave` restores the breaching wave and no other, and an `abort` then restores the rest.
  'wave-restored-alone': 3,
  'abort-restores-rest': 3,
  // A promoted rollout never goes back to an older commit.
  'promotion-never-back': 4,
  // Losses count together until an approval, and one that an edit in Git causes always needs one.
  'losses-add-up': 5,
  'loss-after-placement-edit': 5,
  // A cluster whose dependency cannot pass there does not keep the run open.
  'dependency-times-out': 6,
  // In the end a pinned cluster has the revision that its pin names, and one whose pin has ended has stable.
  'pin-reached': 6,
  'unpinned-catches-up': 6,
  // An object outlives the giver's run, the giver's withdrawal, and the receiver's rollback.
  'object-survives-move': 7,
  'object-survives-withdrawal': 7,
  'object-survives-rollback': 7,
  // Commits that would put an object at risk are refused, and a clash that only the hub shows is not written.
  'clash-refused': 7,
  'changed-move-refused': 7,
  'circular-move-refused': 7,
  'clash-not-written': 7,
  // A gate binds a cluster by today's group too, and under its old name. So does a window.
  'gate-follows-cluster': 8,
  'gate-survives-rename': 8,
  'window-follows-cluster': 8,
  'window-survives-rename': 8,
  // A window or a freeze binds the clusters that its `clusterSelector` matches.
  'window-selector': 8,
  // Catching up waits at the gate of the cluster's group, also in a placement that was added later.
  'late-gate': 8,
  'new-placement-gate': 8,
  // A receiver's first run obeys what binds the giver.
  'inherited-gate': 8,
  'inherited-window': 8,
  'inherited-pause': 8,
  // A commit that regroups a rollout with gates waits for an approval, and its Placements wait with it.
  'regrouping-needs-approval': 8,
  'placement-waits-at-gate': 8,
  // A freeze holds starts, and the deletions of the membership rule.
  'start-waits-out-freeze': 8,
  'removal-waits-out-freeze': 8,
  // A gate that a run passed over, because nothing changed behind it, binds a later change in its group.
  'passed-over-gate': 8,
  // A pinned cluster gets nothing but what its pin names, in a rollback too. While a pin is wrong, nothing starts.
  'pin-holds': 8,
  'pin-survives-rollback': 8,
  'wrong-pin-holds': 8,
  // A cluster starts only while its window is open in its own zone, and not at all without a zone.
  'local-window': 8,
  'zone-needed': 8,
  // Removing `promoteFrom` waits for an approval.
  'promotion-is-a-gate': 8,
};
export type Check = keyof typeof CHECKS;

export const finding = (check: Check, text: string) => `Invariant ${CHECKS[check]} (${check}): ${text}`;

/** The name of the check that made a finding or, if it has none, its invariant. */
export const checkOf = (violation: string) =>
  /^[^:(]*\(([\w-]+)\):/.exec(violation)?.[1] ?? violation.split(':')[0] ?? '';
