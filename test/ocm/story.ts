import { test } from 'vitest';
import { type Define, Shop } from '../agent/shop.ts';
import { type RigOptions, startRig } from './rig.ts';

/** Declares stories that run on OCM's own programs. */
export const storiesOn =
  (options?: RigOptions): Define =>
  (title, story, { alone } = {}) =>
    (alone ? test : test.concurrent)(title, async (context) =>
      story(new Shop(await startRig(context, options)), context.expect),
    );
