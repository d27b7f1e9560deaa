import { z } from 'zod';
import { type HubApi, parseAnswer, succeeded } from '../kube/api.ts';
import type { Resource } from '../kube/objects.ts';

export type GroupKind = Pick<Resource, 'group' | 'kind'>;

const groupSchema = z.object({ versions: z.array(z.object({ version: z.string() })) });
const versionSchema = z.object({ resources: z.array(z.object({ name: z.string(), kind: z.string() })) });

/**
 * Finds the newest version in which the hub serves a kind, if it serves it at all. Providers share their API groups, and
 * each has its own versions, so the group's preferred version may lack the kind.
 */
export async function discover(api: HubApi, { group, kind }: GroupKind): Promise<Resource | undefined> {
  const read = async <T>(version: string, schema: z.ZodType<T>): Promise<T | undefined> => {
    const resource = { group, version, plural: '', kind };
    const response = await api.sendOrThrow({ verb: 'get', resource }, ({ status }) => status === 404);
    return succeeded(response) ? parseAnswer(response.body, schema) : undefined;
  };
  for (const { version } of (await read('', groupSchema))?.versions ?? []) {
    const resources = (await read(version, versionSchema))?.resources;
    const plural = resources?.find((each) => each.kind === kind && !each.name.includes('/'))?.name;
    if (plural) return { group, version, plural, kind };
  }
  return undefined;
}
