import { systemClock as clock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import { connect } from './connect.ts';
import { chooseRollout } from './connection.ts';
import { control } from './control.ts';
import { CliFailure } from './failure.ts';

export interface AdoptOptions {
  url?: string;
  /** Seconds. */
  timeout: number;
}

const POLL_MS = 1_000;

/** Approves the adoption, then waits until the old set can go. Run again, it only waits. */
export async function adopt(name: string | undefined, options: AdoptOptions): Promise<void> {
  const connection = await connect(options);
  const rollout = await chooseRollout(connection, name);
  const [namespace, set] = rollout.split('/');
  const limit = clock.now() + options.timeout * 1_000;
  const { kind, adoption, gates, run } = await connection.view(rollout);
  if (kind === 'ClusterUpgradeGroup')
    throw new CliFailure(`${rollout} is a ClusterClass upgrade, with no set to adopt. Use "rollwave approve".`);
  if (gates.some((gate) => gate.kind === 'adoption')) await control('approve', [rollout, 'adoption'], options);
  else if (!adoption) {
    const hold = run?.phase === 'pending' ? run.holds[0] : undefined;
    throw new CliFailure(
      plainText(hold?.reason ?? `${rollout} is not waiting to adopt a live ManifestWorkReplicaSet.`),
    );
  }
  console.log('Waiting for every cluster to answer. Keep the old set until then.');
  while ((await connection.view(rollout)).adoption !== 'answered') {
    if (clock.now() >= limit) {
      throw new CliFailure(
        `A cluster has not answered, or the old set has changed, so keep the old set. "rollwave status ${rollout}" says which.`,
      );
    }
    await clock.sleep(POLL_MS);
  }
  console.log('Every cluster has answered. The old set is safe to delete, and changes are held until it is gone:');
  console.log(`  kubectl delete manifestworkreplicaset --namespace ${namespace} ${set}`);
}
