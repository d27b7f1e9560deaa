import type { ClusterAnswer, ClusterList } from '../pipeline/fleet/read-clusters.ts';
import { renderCluster, renderClusters } from '../report/terminal-fleet.ts';
import { connect } from './connect.ts';
import type { Connection } from './connection.ts';
import { CliFailure } from './failure.ts';
import { type ReadOptions, show, styleOf } from './read.ts';

export interface ClustersOptions extends ReadOptions {
  name?: string;
  selector?: string[];
  rollout?: string;
  state?: string;
}

async function wholeList(
  connection: Connection,
  { name, selector, rollout, state }: ClustersOptions,
): Promise<ClusterList> {
  const filter = { name, labels: selector?.join(), rollout, state };
  let list = await connection.clusters(filter);
  if (rollout && list.counts.total === 0 && (await connection.clusters({ rollout })).counts.total === 0)
    throw new CliFailure(
      `No cluster has a rollout named like ${JSON.stringify(rollout)}. "rollwave status" lists the rollouts.`,
      1,
    );
  while (list.next !== null) {
    const more = await connection.clusters({ ...filter, after: list.next });
    list = { ...list, clusters: [...list.clusters, ...more.clusters], next: more.next };
  }
  return list;
}

export async function clusters(cluster: string | undefined, options: ClustersOptions): Promise<void> {
  const { name, selector, rollout, state } = options;
  if (cluster !== undefined && (name ?? selector ?? rollout ?? state) !== undefined)
    throw new CliFailure("Give a cluster's name or filters, not both.", 2);
  if (cluster !== undefined && !/^\s*[a-z0-9]/i.test(cluster))
    throw new CliFailure(`${JSON.stringify(cluster)} is not a cluster's name. Leave it out to list them all.`, 2);
  const connection = await connect(options);
  if (cluster === undefined) {
    const read = (): Promise<ClusterList> => wholeList(connection, options);
    return show(options, read, async () => renderClusters(await read(), styleOf(connection, options)));
  }
  const read = (): Promise<ClusterAnswer> => connection.cluster(cluster);
  await show(options, read, async () => renderCluster(await read(), styleOf(connection, options)));
}
