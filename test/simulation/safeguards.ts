import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import type { Check } from './oracle/checks.ts';
import type { Setting } from './stage.ts';

/** An edit of a file in `src/core` that takes one safeguard out, and the world in which that should show. */
interface Removal {
  file: string;
  code: RegExp;
  replacement: string;
  world: Setting['world'];
}

const inWorld =
  (world: Setting['world']) =>
  (file: string, code: RegExp, replacement = ''): Removal => ({ file, code, replacement, world });
const [reshaped, shared] = [inWorld('reshaped'), inWorld('shared')];
const [retail, promoted] = [inWorld('retail'), inWorld('promoted')];

const HOLDS = 'engine/admit/hold-rules.ts';
const INHERITED = 'engine/admit/inherited.ts';
const WINDOWS = 'engine/admit/window-holds.ts';
const REFUSALS = 'ownership/refusals.ts';
const noHandover = shared(HOLDS, /handoverRule, (?=dependencyRule)/);
const onlyTheWavesGate = reshaped('engine/admit/cluster-gates.ts', /!isBehindGate\(owner.spec, place\)/, 'true');
const onlyTheWavesWindows = reshaped(WINDOWS, /this.#windows.length === 0/, 'true');

/** These safeguards are rules of the engine and have no port, so the simulation's bundle is built without them. */
export const REMOVALS: Record<Check, Removal> = {
  'dependency-first': shared(HOLDS, /dependencyRule, (?=coOwnerRule)/),
  'dependency-times-out': shared('engine/judge/waves.ts', /startStuckClocks\(draft, members, holds\);/),
  'min-online': reshaped('engine/judge/min-online.ts', /online >= needed/, 'true'),
  'late-concurrency': reshaped('engine/admit/late-pace.ts', /const free = limit/, 'const free = Infinity'),
  'late-max-failures': reshaped('engine/admit/late-pace.ts', /failing.length > resolveAmount\(.*\)(?=\))/, 'false'),
  'queue-waits-after-stop': reshaped('engine/runs/queue.ts', /queued.heldBackBy !== undefined/, 'false'),
  'losses-add-up': reshaped('engine/observe/membership.ts', /noteLosses\(draft, unapproved\);/),
  'loss-after-placement-edit': reshaped(
    'engine/observe/membership.ts',
    /const settling = edit !== undefined/,
    'const settling = false',
  ),
  'object-survives-move': noHandover,
  'object-survives-withdrawal': noHandover,
  'object-survives-rollback': noHandover,
  'clash-refused': shared(REFUSALS, /\.\.\.conflicts\(change\),/),
  'changed-move-refused': shared(REFUSALS, /\.\.\.changedMoves\(change\),/),
  'circular-move-refused': shared(REFUSALS, /\.\.\.circularMoves\(change\),/),
  'clash-not-written': shared(HOLDS, /conflictRule, (?=timeZoneRule)/),
  'gate-follows-cluster': onlyTheWavesGate,
  'gate-survives-rename': onlyTheWavesGate,
  'late-gate': onlyTheWavesGate,
  'new-placement-gate': onlyTheWavesGate,
  'window-follows-cluster': onlyTheWavesWindows,
  'window-survives-rename': onlyTheWavesWindows,
  'window-selector': onlyTheWavesWindows,
  'inherited-gate': shared(INHERITED, /(?<=pin \?\? )gate \?\? /),
  'inherited-window': shared(INHERITED, /(?<=new WindowHolds\(draft, spec, )expedited/, 'true'),
  'inherited-pause': shared(INHERITED, /(?<=return )pause \?\? /),
  'regrouping-needs-approval': reshaped('waves/gates.ts', /return grouping !== undefined/, 'return false'),
  'placement-waits-at-gate': reshaped('repo-index/waiting-placements.ts', /holders.length > 0/, 'false'),
  'start-waits-out-freeze': reshaped(WINDOWS, /\.\.\.draft.input.freeze, /),
  'removal-waits-out-freeze': reshaped('engine/observe/membership.ts', /windows.onAll\(\) \?\? .* \?\? (?=known.hold)/),
  'promotion-needs-proof': promoted(
    'promotion/proof.ts',
    /each.revision === cursor.stable \|\| proofOf\(each, upstream\)/,
    'true',
  ),
  'promotion-never-back': promoted(
    'promotion/proof.ts',
    /openCandidates\(cursor, desired\)(?=.findLast)/,
    '(candidates ?? [])',
  ),
  'promotion-is-a-gate': promoted('waves/gates.ts', /promoteFrom && promoteFrom !== after.promoteFrom/, 'false'),
  'unchanged-left-alone': retail('engine/observe/membership.ts', /noteCarriedOver\(draft\);/),
  'stand-in-tolerates-none': retail('engine/judge/groups.ts', /toleratesNone: group.standsIn,/),
  'passed-over-gate': retail('waves/gates.ts', / && !!group.tried && group.startedAt !== undefined/),
  'pin-holds': retail('engine/judge/cluster-state.ts', /isKeptOutByPin\(run, entry\)/, 'false'),
  'pin-survives-rollback': retail('engine/runs/rollback.ts', /if \(pin\)/, 'if (false)'),
  'wrong-pin-holds': retail(HOLDS, /fleet.pinHold/, 'undefined'),
  'pin-reached': retail('engine/observe/pins.ts', /needsWrite\(cursor, entry\)/, '!pin && needsWrite (cursor, entry)'),
  'unpinned-catches-up': retail(
    'engine/observe/pins.ts',
    /needsWrite\(cursor, entry\)/,
    '!!pin && needsWrite (cursor, entry)',
  ),
  'local-window': retail(WINDOWS, /inZone\(window, zone.name\)/, "inZone(window, 'UTC')"),
  'zone-needed': retail(WINDOWS, /matters && !mayBeGone/, 'false'),
  'wave-restored-alone': retail('engine/runs/rollback.ts', /\(!only \|\| only.has\(name\)\) && /),
  'abort-restores-rest': retail('engine/intake/commands.ts', /transition\(draft, run, \{ type: 'widen' \}\);/),
};

const pathOf = ({ file }: Removal) => fileURLToPath(new URL(`../../src/core/${file}`, import.meta.url));

/** Throws if the source has moved on, so that a safeguard cannot silently stay in. */
export async function sourceWithout(removal: Removal) {
  const source = await readFile(pathOf(removal), 'utf8');
  if (!removal.code.test(source)) throw new Error(`${removal.file} no longer has ${removal.code}.`);
  return source.replace(removal.code, removal.replacement);
}

export function buildWithout(removal: Removal): Plugin {
  return {
    name: 'without-safeguard',
    setup: (build) =>
      build.onLoad({ filter: /\.ts$/ }, async ({ path }) =>
        path === pathOf(removal) ? { contents: await sourceWithout(removal), loader: 'ts' } : undefined,
      ),
  };
}
