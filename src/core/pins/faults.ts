import { contentHash } from '../base/json.ts';
import { someNames } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Desired, OwnedObjects, Problem } from '../model/desired.ts';
import type { FleetView } from '../model/observation.ts';
import type { Pin, RolloutKey, RolloutSpec } from '../model/spec.ts';
import { rolloutKey } from '../model/spec.ts';
import { describeObjects, isSameEverywhere } from '../ownership/objects.ts';
import type { RevisionRecord } from '../view/types.ts';
import { hasEnded, pinnedRevision } from './pins.ts';

export interface PinFacts {
  spec: RolloutSpec;
  now: number;
  rollouts: Readonly<Record<RolloutKey, Desired>>;
  /** This is missing if the rollout's stored state is not known. */
  history: readonly RevisionRecord[] | undefined;
  /** A member is a cluster that the rollout has or selects. This is missing while its Placements cannot be read. */
  fleet: { view: FleetView; isMember(cluster: string): boolean } | undefined;
  /** The hashes of the selectors that are known to be right, since they have matched before. */
  matchedSelectors: readonly string[];
  objectsOf(revision: string): OwnedObjects | undefined;
}

export const selectorHashes = (pins: readonly Pin[] = []): string[] =>
  pins.flatMap(({ clusterSelector }) => (clusterSelector ? contentHash(clusterSelector) : []));

type Finding = Pick<Problem, 'cause' | 'fix'>;

/** A Placement may drop a cluster while it is offline, so any offline cluster may be one of the rollout's. */
function unmatched(pin: Pin, { fleet, matchedSelectors }: PinFacts): Finding | undefined {
  if (!fleet) return undefined;
  const { view, isMember } = fleet;
  const mayBeOurs = (name: string): boolean => isMember(name) || !!view.clusters.get(name)?.offline;
  const unknown = pin.clusters?.filter((name) => !mayBeOurs(name)) ?? [];
  if (unknown.length > 0)
    return {
      cause: `The pin names ${someNames(unknown)}, which the rollout does not select.`,
      fix: "Write each cluster's name as the hub has it, or take it out of the pin.",
    };
  if (!pin.clusterSelector || matchedSelectors.includes(contentHash(pin.clusterSelector))) return undefined;
  for (const [name, { labels }] of view.clusters)
    if (matchesSelector(pin.clusterSelector, labels) && mayBeOurs(name)) return undefined;
  return {
    cause: "The pin's clusterSelector matches none of the rollout's clusters.",
    fix: 'Correct it, or remove the pin.',
  };
}

function unknownRevision(pin: Pin, { history }: PinFacts): Finding | undefined {
  if (!pin.revision || !history || pinnedRevision(pin, history)) return undefined;
  const choices = history.flatMap(({ hash, number, madeStableBy }) =>
    madeStableBy ? `${hash.slice(0, 7)} (revision ${number})` : [],
  );
  return {
    cause: `The pin names the revision ${pin.revision}, and the rollout's history has none of that name which has been stable.`,
    fix:
      choices.length > 0
        ? `Name one that has: ${choices.slice(0, 10).join(', ')}.`
        : 'No revision has been stable yet, so leave the revision out.',
  };
}

/** A revision from before a move would delete what the rollout has taken over, or fight over what it has given away. */
function undoesMove(pin: Pin, { spec, rollouts, history = [], objectsOf }: PinFacts): Finding | undefined {
  const objects = objectsOf(pinnedRevision(pin, history) ?? '');
  if (!objects) return undefined;
  const own = rolloutKey(spec);
  const fix = 'Name a revision from after the move, or leave the revision out.';
  for (const [to, { received = [], objects: theirs = {} }] of Object.entries(rollouts)) {
    for (const { from, objects: keys } of received) {
      const dropped = to === own ? keys.filter((key) => !objects[key]) : [];
      if (dropped.length > 0)
        return {
          cause: `The pinned revision would delete ${describeObjects(dropped)}, which this rollout has taken over from ${from}.`,
          fix,
        };
      const differs = (key: string): boolean =>
        !!objects[key] && !!theirs[key] && !isSameEverywhere(objects[key], theirs[key]);
      const contested = from === own ? keys.filter(differs) : [];
      if (contested.length > 0)
        return {
          cause: `The pinned revision would overwrite ${describeObjects(contested)}, which ${to} has taken over.`,
          fix,
        };
    }
  }
  return undefined;
}

/** Finds what is wrong with a rollout's pins that its files alone cannot show. */
export function pinProblems(facts: PinFacts, { files = [], places }: Partial<Desired> = {}): Problem[] {
  return (facts.spec.pins ?? []).flatMap((pin, index) => {
    if (hasEnded(pin, facts.now)) return [];
    const finding = unmatched(pin, facts) ?? unknownRevision(pin, facts) ?? undoesMove(pin, facts);
    const place = places?.pins[index] ?? { file: files[0] ?? '', line: 1 };
    return finding ? { ...place, ...finding, rollout: rolloutKey(facts.spec) } : [];
  });
}
