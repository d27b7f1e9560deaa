import { createApi } from '../../src/web/api.ts';
import { lambdaHandler } from '../../src/web/lambda-handler.ts';
import type { ApiOptions } from '../../src/web/options.ts';
import { createDesk } from '../requests/desk.ts';

/** The secret of the test vector in GitHub's documentation. */
export const SECRET = "It's a Secret to Everybody";

export function serveDesk(options: Partial<ApiOptions> = {}) {
  const desk = createDesk();
  const all: ApiOptions = {
    ...desk,
    people: desk.github.people,
    repository: 'codertocat/hello-world',
    branch: 'master',
    webhookSecrets: ['the next secret', '', SECRET],
    access: 'github',
    ...options,
  };
  return { ...desk, app: createApi(all), onLambda: lambdaHandler(all) };
}
