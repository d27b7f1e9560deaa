import { fillVariables, mentionsCluster } from '../base/cluster-variables.ts';
import { clip } from '../base/prose.ts';
import { instantsOf, zoneNamed } from '../base/time-zone.ts';
import type { ClusterFacts } from '../model/observation.ts';
import type { Window } from '../model/spec.ts';

/** No zone's clocks are a whole day away from UTC. */
const DAY_MS = 86_400_000;

export const isLocal = ({ timeZone }: Window): boolean => mentionsCluster(timeZone);

export type Zone = { name: string } | { problem: string };

function findZone(template: string, facts: ClusterFacts): Zone {
  const filled = fillVariables(template, { ...facts, name: '' });
  if ('missing' in filled)
    return {
      problem: `It has no value for \${${filled.missing[0]}}, which gives a window its time zone. Add that label or claim.`,
    };
  const name = zoneNamed(filled.text);
  if (name) return { name };
  return {
    problem: `Its time zone "${clip(filled.text, 64)}", from ${template}, is unknown. Use an IANA zone, such as Europe.Berlin.`,
  };
}

/** A cluster's facts are replaced when they change, so what follows from them is kept for as long as they are. */
const zones = new Map<string, WeakMap<ClusterFacts, Zone>>();

export function zoneOf({ timeZone: template }: Window, facts: ClusterFacts): Zone {
  const known = zones.get(template) ?? new WeakMap<ClusterFacts, Zone>();
  const zone = known.get(facts);
  if (zone) return zone;
  const found = findZone(template, facts);
  zones.set(template, known.set(facts, found));
  return found;
}

/** Gives a window that is in each cluster's own time as it is in one zone. */
export function inZone(window: Window, timeZone: string): Window {
  if ('schedule' in window) return { ...window, timeZone };
  const { local = [], ...rest } = window;
  const ends = local.map((end) => [end, instantsOf(timeZone, window[end] ?? 0)[0]]);
  return { ...rest, timeZone, ...Object.fromEntries(ends) };
}

/** Gives the span in which it matters what zone a cluster is in. Far from its dates, a window is the same in all. */
export function whenZoneMatters(window: Window): { from: number; to: number } {
  if ('schedule' in window) return { from: Number.NEGATIVE_INFINITY, to: Number.POSITIVE_INFINITY };
  const { from = Number.NEGATIVE_INFINITY, to = Number.POSITIVE_INFINITY } = window;
  return { from: from - DAY_MS, to: to + DAY_MS };
}

/** Keeps the windows that are the same for every cluster. Allow windows count as one, so they all go or stay together. */
export function sameForAll(windows: readonly Window[]): Window[] {
  const allowsLocally = windows.some((window) => window.kind === 'Allow' && isLocal(window));
  return windows.filter((window) => !isLocal(window) && !(allowsLocally && window.kind === 'Allow'));
}
