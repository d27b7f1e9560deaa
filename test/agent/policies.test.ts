import { expect, test } from 'vitest';
import { sandboxRig } from './sandbox-rig.ts';
import { Shop } from './shop.ts';
import { policyStories } from './stories/all.ts';

policyStories((title, story) => test(title, () => story(new Shop(sandboxRig()), expect)));
