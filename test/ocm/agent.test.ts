import { agentStories } from '../agent/stories/all.ts';
import { storiesOn } from './story.ts';

agentStories(storiesOn());
