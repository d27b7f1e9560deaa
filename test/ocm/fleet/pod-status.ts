import type { Loose } from '../../agent/rig.ts';

const isBad = ({ image }: Loose) => /:[^/:@]*bad[^/:@]*(@|$)/.test(image);

/** What a kubelet would report. An image with "bad" in its tag cannot be pulled, or in a pod that runs once, fails. */
export function podStatus({ metadata, spec }: Loose) {
  const at = metadata.creationTimestamp;
  const bad = [...(spec.initContainers ?? []), ...spec.containers].some(isBad);
  const once = spec.restartPolicy !== 'Always';
  const ready = !once && !bad;
  const stateOf = (container: Loose) => {
    const times = { startedAt: at, finishedAt: at };
    if (once) return { terminated: { exitCode: bad ? 1 : 0, reason: bad ? 'Error' : 'Completed', ...times } };
    if (isBad(container))
      return { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${container.image}"` } };
    return bad ? { waiting: { reason: 'ContainerCreating' } } : { running: { startedAt: at } };
  };
  const unready = { status: 'False', reason: once && !bad ? 'PodCompleted' : 'ContainersNotReady' };
  const phases = once ? { good: 'Succeeded', bad: 'Failed' } : { good: 'Running', bad: 'Pending' };
  return {
    observedGeneration: metadata.generation,
    phase: bad ? phases.bad : phases.good,
    startTime: at,
    conditions: [
      ...['PodScheduled', 'Initialized'].map((type) => ({ type, status: 'True' })),
      ...['ContainersReady', 'Ready'].map((type) => ({ type, ...(ready ? { status: 'True' } : unready) })),
    ].map((condition) => ({ ...condition, lastTransitionTime: at })),
    containerStatuses: spec.containers.map((container: Loose) => ({
      name: container.name,
      image: container.image,
      imageID: '',
      ready,
      started: ready,
      restartCount: 0,
      state: stateOf(container),
    })),
  };
}
