import type { APIGatewayProxyResult, LambdaEvent } from 'hono/aws-lambda';
import { explainFailure } from './failure.ts';
import type { ApiOptions } from './options.ts';
import { receiveWebhook, WEBHOOK_PATH } from './webhook.ts';

type Handler = (event: LambdaEvent) => Promise<APIGatewayProxyResult>;
type HttpEvent = Extract<LambdaEvent, { rawPath: string }>;

function json(statusCode: number, body: object): APIGatewayProxyResult {
  const headers = { 'content-type': 'application/json' };
  return { statusCode, headers, body: JSON.stringify(body), isBase64Encoded: false };
}

async function answerWebhook(options: ApiOptions, event: HttpEvent): Promise<APIGatewayProxyResult> {
  try {
    const bytes = Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8');
    // This event format has its header names in lower case.
    const { status, body } = await receiveWebhook(options, bytes, (name) => event.headers[name]);
    return json(status, body);
  } catch (error) {
    const { status, message } = explainFailure(error, { method: 'POST', path: WEBHOOK_PATH }, options.log);
    return json(status, { error: message });
  }
}

/** Answers a webhook without loading the app or Node's `Request`, which would slow a cold start. */
export function lambdaHandler(options: ApiOptions): Handler {
  let app: Handler | undefined;
  return async (event) => {
    if ('rawPath' in event && event.rawPath === WEBHOOK_PATH && event.requestContext.http.method === 'POST') {
      return answerWebhook(options, event);
    }
    const [{ handle }, { createApi }] = await Promise.all([import('hono/aws-lambda'), import('./api.ts')]);
    app ??= handle(createApi(options));
    return app(event);
  };
}
