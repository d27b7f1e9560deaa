/** Past these, Rollwave refuses with a clear message. */
export const LIMITS = {
  clustersPerRollout: 10_000,
  rolloutsPerRepo: 1_000,
  /** Every decision tries each pin on each cluster. One pin can name any number of clusters. */
  pinsPerRollout: 100,
  /** The default of the hub's admission webhook; a setting on both sides. */
  workManifestBytes: 512_000,
  fileBytes: 16 * 1024 * 1024,
  /** The parser holds one document at a time, and takes memory by the node. */
  documentNodes: 600_000,
  /** The memory that the values of one file, or of one rollout's manifests, may take once they are parsed. */
  parsedBytes: 80 * 1024 * 1024,
  objectsPerRepo: 200_000,
  /** This many take about half of the five minutes that `revise` has. */
  nodesPerRepo: 25_000_000,
  /** What a file's aliases may add to it, at one byte for each node and each character. */
  aliasBytes: 4 * 1024 * 1024,
  configBytes: 50 * 1024 * 1024,
  yamlDepth: 100,
  /** Lambda's own ceiling is 6 MB. */
  webhookBytes: 5 * 1024 * 1024,
  /** A cluster's reason is stored once per cluster, so it is cut to keep the ledger small. */
  reasonChars: 400,
  /** The latest events travel with the cursor, for answers and notifications. The audit trail has them all. */
  eventsKept: 500,
  /** A leap year is a year too. */
  auditKeptMs: 366 * 86_400_000,
  /** Command ids remembered, so that a redelivered command acts once. */
  commandsRemembered: 500,
  /** Clusters listed per wave in the stored view of an ended run. Its counts stay exact. */
  clustersPerEndedWave: 200,
  /** Check updates per run that show progress only, as opposed to a change of phase. */
  progressUpdatesPerRun: 20,
} as const;
