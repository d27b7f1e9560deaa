import { slackNotifier } from '../notify/slack.ts';
import { webhookNotifier } from '../notify/webhook.ts';
import type { Ports } from '../ports/index.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Parts } from './settings.ts';

export function openNotifiers(settings: Pick<Parts, 'notifications'>, { clock }: Pick<Ports, 'clock'>): Notifier[] {
  const { slackUrl, webhook } = settings.notifications;
  return [
    ...(slackUrl ? [slackNotifier({ url: slackUrl, clock })] : []),
    ...(webhook ? [webhookNotifier({ ...webhook, clock })] : []),
  ];
}
