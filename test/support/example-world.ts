import { exampleFiles } from '../../src/sandbox/example.ts';
import { DEFAULT_FLEET } from '../../src/sandbox/fleet.ts';
import { Story } from './story.ts';

/** One of the examples, merged and given time to reach the fleet that `dev` simulates. */
export async function mergedExample(example: string, rollout: string) {
  const story = new Story({ groups: {}, strategy: {}, name: rollout });
  for (const { name, labels } of DEFAULT_FLEET.managed) story.hub.addCluster(name, labels);
  await story.merge(await exampleFiles(example));
  await story.wait('1m');
  return story;
}
