import type { JsonObject } from '../../core/base/json.ts';
import { objectsAt } from '../../core/base/json.ts';

/** A hub before OCM 1.2 refuses a work that has `feedbackScrapeType`, which only makes the agent report sooner. */
export const refusesScrapeType = (answer: string): boolean =>
  /unknown field \\?"[^"]*\.feedbackScrapeType/.test(answer);

export function withoutScrapeType(spec: JsonObject): JsonObject {
  const manifestConfigs = objectsAt(spec, 'manifestConfigs').map(({ feedbackScrapeType, ...config }) => config);
  return manifestConfigs.length > 0 ? { ...spec, manifestConfigs } : spec;
}
