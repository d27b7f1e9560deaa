import type { Desired, FilePlace } from '../../core/model/desired.ts';
import type { Located } from '../yaml/documents.ts';

export function placesOfList(document: Located, field: string, items: readonly unknown[]): FilePlace[] {
  return items.map((_, index) => ({ file: document.file, line: document.lineOf(['spec', field, index]) }));
}

/** A pin or a window holds a rollout long after its file was read, and the hold has to say where to change it. */
export function placesInSpec(
  document: Located,
  { pins = [], windows }: { pins?: readonly unknown[]; windows: readonly unknown[] },
): Pick<Desired, 'places'> {
  if (pins.length + windows.length === 0) return {};
  return {
    places: { pins: placesOfList(document, 'pins', pins), windows: placesOfList(document, 'windows', windows) },
  };
}
