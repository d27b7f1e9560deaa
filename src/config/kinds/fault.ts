import type { Path } from '../yaml/to-json.ts';

/** Where a document is. */
export interface Place {
  file: string;
  line: number;
  /** Its position among the file's documents. */
  index: number;
}

/** A field of a rollout's own document, or of the one `in`. */
interface Field {
  path: Path;
  in?: Place;
}

/** A problem before its line is looked up: that takes reading the file. */
export interface Fault extends Field {
  cause: string;
  fix: string;
}

export type PlacedFault = Required<Fault>;

/** A decision group that a rollout names. One of `placements` must have it. */
export interface GroupUse extends Field {
  name: string;
  placements: string[];
}

/** A plugin or Prometheus server that a rollout names. The operator must have registered it. */
export interface ServiceUse extends Field {
  type: 'plugins' | 'prometheus';
  name: string;
}

/** Gives a fault for the first name that is also earlier in the list at `path`. */
export function repeatFaults(names: string[], path: Path, cause: (name: string) => string, fix: string): Fault[] {
  const index = names.findIndex((name, at) => names.indexOf(name) < at);
  return index < 0 ? [] : [{ path: [...path, index], cause: cause(names[index] ?? ''), fix }];
}
