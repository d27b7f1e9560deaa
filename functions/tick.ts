import { embeddedGauges } from '../src/app/embedded-metrics.ts';
import { type LambdaContext, onLambda } from '../src/app/lambda.ts';
import { openGitHub } from '../src/app/open-github.ts';
import { openHub } from '../src/app/open-hub.ts';
import { loggingOverdue } from '../src/app/overdue.ts';
import { FUNCTION_PARTS } from '../src/app/variables.ts';
import { tick } from '../src/pipeline/tick/tick.ts';

const current = onLambda(FUNCTION_PARTS.tick, (settings, aws) => ({
  ...aws,
  store: loggingOverdue(aws),
  github: openGitHub(settings, aws),
  hub: openHub(settings, aws),
  measure: embeddedGauges(settings.functionPrefix),
}));

export async function handler(_event: unknown, context: LambdaContext): Promise<void> {
  const { measure, ...ports } = await current(context);
  await tick(ports, measure);
}
