/** Rollwave needs at least this release of Open Cluster Management, on the hub and on the clusters. */
export const LEAST_OCM = '1.1';

/** Each member tells whether the hub's schemas have that field, and is undefined if they could not be read. */
export interface SchemaMarks {
  /** OCM 1.0 added this to a ManifestWork's `manifestConfigs`. */
  conditionRules: boolean | undefined;
  /** OCM 1.1 added this to a ManagedCluster's status. A ManifestWork has the same fields in 1.0 and 1.1. */
  managedNamespaces: boolean | undefined;
  /** OCM 1.2 added this to a ManifestWork's `manifestConfigs`. */
  feedbackScrapeType: boolean | undefined;
}

export type HubRelease = 'older than 1.0' | '1.0' | '1.0 or 1.1' | '1.1' | '1.1 or later' | '1.2 or later' | 'unknown';

/** A hub reports no version of OCM, so the fields that each release added have to tell. */
export function hubRelease({ conditionRules, managedNamespaces, feedbackScrapeType }: SchemaMarks): HubRelease {
  if (feedbackScrapeType) return '1.2 or later';
  if (conditionRules === false) return 'older than 1.0';
  if (managedNamespaces === undefined) return conditionRules ? '1.0 or 1.1' : 'unknown';
  if (conditionRules) return managedNamespaces ? '1.1' : '1.0';
  return managedNamespaces ? '1.1 or later' : 'unknown';
}
