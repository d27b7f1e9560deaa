import type { EventType } from '../core/model/event.ts';
import type { Notifier } from '../ports/notifier.ts';
import { cutBytes, slackText } from '../report/text.ts';
import { changeLine } from '../report/wording.ts';
import { type Endpoint, jsonPoster } from './post-json.ts';

const HEADLINES: Readonly<Partial<Record<EventType, string>>> = {
  started: ':rocket: *Started*',
  approvalNeeded: ':raised_hand: *Waiting for approval*',
  failed: ':x: *Failed*',
  rolledBack: ':rewind: *Rolled back*',
  finished: ':checkered_flag: *Finished*',
  degraded: ':warning: *Clusters are failing*',
};

/** Posts to an incoming webhook of Slack, or of anything that takes Slack's `text` field. */
export function slackNotifier(endpoint: Endpoint): Notifier {
  const post = jsonPoster('Slack', endpoint);
  return {
    name: 'slack',
    send({ rollout, event, url }) {
      const lines = [
        `${HEADLINES[event.type] ?? event.type} ${slackText(rollout)}`,
        slackText(cutBytes(event.message, 1_500)),
        event.change && slackText(cutBytes(changeLine(event.change), 400)),
        url && `<${url}|Status>`,
      ];
      return post(JSON.stringify({ text: lines.filter(Boolean).join('\n'), unfurl_links: false }));
    },
  };
}
