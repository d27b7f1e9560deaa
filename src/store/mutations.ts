import * as z from 'zod/mini';
import type { ClusterMutations } from '../core/model/mutation.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { MutationKey, MutationStore } from '../ports/store.ts';
import { readPieces, writePieces } from './pieces.ts';
import { type Context, openItem } from './records.ts';
import type { Item, Key } from './table.ts';

export const mutationsSchema = z.object({ storedAt: z.number(), plugin: z.string(), pieces: z.int() });
const headerOf = (item: Item): z.infer<typeof mutationsSchema> => openItem(item, mutationsSchema).value;

/** Mutations lie beside their revisions, so that the query which prunes those finds them too. */
export const revisionsPartition = (rollout: RolloutKey): string => `revisions#${rollout}`;

const keyOf = ({ rollout, revision, cluster }: MutationKey): Key => ({
  pk: revisionsPartition(rollout),
  sk: `${revision}#${cluster}`,
});

/** There is no cluster in the key of a revision's own item. */
export function parseSortKey(sk: string): { revision: string; cluster: string | undefined } {
  const [revision = '', cluster] = sk.split('#');
  return { revision, cluster };
}

export function mutationStore(context: Context): MutationStore {
  return {
    putMutations(key: MutationKey, mutations: ClusterMutations): Promise<void> {
      const header = { storedAt: context.clock.now(), plugin: mutations.plugin };
      return writePieces(context, keyOf(key), mutations, (pieces) => JSON.stringify({ ...header, pieces }));
    },

    async getMutations(key: MutationKey): Promise<ClusterMutations | undefined> {
      const stored = await readPieces(context, keyOf(key), (first) => headerOf(first).pieces);
      return stored as unknown as ClusterMutations | undefined;
    },

    async listMutated(rollout: RolloutKey, revision: string): Promise<Map<string, string>> {
      const items = await context.table.query(revisionsPartition(rollout), `${revision}#`);
      const firstPieces = items.filter(({ sk }) => sk.split('#').length === 2);
      return new Map(firstPieces.map((item) => [parseSortKey(item.sk).cluster ?? '', headerOf(item).plugin]));
    },
  };
}
