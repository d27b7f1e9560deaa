/** The oldest Open Cluster Management that Rollwave works with, on the hub and on the clusters. */
export const LEAST_OCM = '1.1';

/** Whether the hub's schemas have each field. Undefined where the schema could not be read. */
export interface SchemaMarks {
  /** In a ManifestWork's `manifestConfigs`, since 1.0. */
  conditionRules: boolean | undefined;
  /** In a ManagedCluster's status, since 1.1. A ManifestWork has the same fields in 1.0 and 1.1. */
  managedNamespaces: boolean | undefined;
  /** In a ManifestWork's `manifestConfigs`, since 1.2. */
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
