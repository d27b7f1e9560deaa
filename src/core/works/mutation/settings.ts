import { contentHash, isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { withoutServerFields } from '../server-fields.ts';
import { manifestsOf } from '../spec.ts';

/** The hub fills in these values where a work's spec leaves them out. To the agent they mean the same as no value. */
const IMPLIED = new Map<string, Json>([
  ['propagationPolicy', 'Foreground'],
  ['feedbackScrapeType', 'Poll'],
  ['fieldManager', 'work-agent'],
  ['force', false],
  ['condition', 'OnSpokePresent'],
  ['type', 'Update'],
]);

const isEmpty = (value: Json | undefined): boolean =>
  value === undefined || value === '' || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);

function without(value: Json | undefined, isImplied: (key: string, inner: Json | undefined) => boolean): Json {
  if (Array.isArray(value)) return value.map((item) => without(item, isImplied));
  if (!isJsonObject(value)) return value ?? null;
  const members = Object.entries(value).map(([key, inner]) => [key, without(inner, isImplied)] as const);
  return Object.fromEntries(members.filter(([key, inner]) => !isEmpty(inner) && !isImplied(key, inner)));
}

/**
 * Gives all of a spec but its manifests, without the nulls and empty values that Go writes for fields that are not set.
 * Manifests are left out because an empty value in one, such as `emptyDir: {}`, can mean something.
 */
export function settingsOf({ workload, ...settings }: JsonObject): JsonObject {
  return without(settings, () => false) as JsonObject;
}

/** Two settings that the agent would read alike have the same hash, whether Rollwave, Go or the hub wrote them. */
export function settingHash(setting: Json | undefined): string {
  return contentHash(without(setting, (key, inner) => IMPLIED.get(key) === inner));
}

/** Tells whether the hub holds just the spec that was sent to it. The hub drops what is empty in a manifest's metadata. */
export function isAsSent(onHub: JsonObject, sent: JsonObject): boolean {
  const hashOf = (spec: JsonObject): string =>
    contentHash([
      settingHash(settingsOf(spec)),
      manifestsOf(spec)
        .map(withoutServerFields)
        .map((manifest) => ({ ...manifest, metadata: without(manifest.metadata, () => false) })),
    ]);
  return hashOf(onHub) === hashOf(sent);
}
