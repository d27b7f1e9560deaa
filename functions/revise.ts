import { type LambdaContext, onLambda } from '../src/app/lambda.ts';
import { openGitHub } from '../src/app/open-github.ts';
import { openHub } from '../src/app/open-hub.ts';
import { FUNCTION_PARTS } from '../src/app/variables.ts';
import { revise } from '../src/pipeline/revise/revise.ts';

const ports = onLambda(FUNCTION_PARTS.revise, (settings, aws) => ({
  ...aws,
  github: openGitHub(settings, aws),
  hub: openHub(settings, aws),
}));

export async function handler(_event: unknown, context: LambdaContext): Promise<void> {
  await revise(await ports(context));
}
