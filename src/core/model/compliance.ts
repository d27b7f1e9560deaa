/** What one cluster's policy controller says of one policy. It is `Pending` until that has evaluated its present version. */
export interface Compliance {
  /** This is the step that delivers the policy, and is empty for a rollout without steps. */
  policy: string;
  state: 'Compliant' | 'NonCompliant' | 'Pending';
  cause?: string;
}

/** How the clusters that have one policy stand with it. Clusters with the same cause share an entry. */
export interface PolicyStanding {
  policy: string;
  compliant: string[];
  violations: { cause: string; clusters: string[] }[];
  /** These have yet to evaluate the policy, or were Compliant and are offline. */
  unknown: string[];
}
