import type { Path } from '../yaml/to-json.ts';

export interface Place {
  file: string;
  line: number;
  /** This counts the file's documents from 0. */
  index: number;
}

/** A field is in the rollout's own document, unless `in` names another. */
interface Field {
  path: Path;
  in?: Place;
}

/** A fault is a problem whose line has not been looked up yet, because that takes reading the file. */
export interface Fault extends Field {
  cause: string;
  fix: string;
}

export type PlacedFault = Required<Fault>;

/** A rollout names this decision group, so one of `placements` must have it. */
export interface GroupUse extends Field {
  name: string;
  placements: string[];
}

/** A rollout names this plugin or Prometheus server, so the operator must have registered it. */
export interface ServiceUse extends Field {
  type: 'plugins' | 'prometheus';
  name: string;
}

export function repeatFaults(names: string[], path: Path, cause: (name: string) => string, fix: string): Fault[] {
  const index = names.findIndex((name, at) => names.indexOf(name) < at);
  return index < 0 ? [] : [{ path: [...path, index], cause: cause(names[index] ?? ''), fix }];
}
