import { OutageError } from '../ports/extensions.ts';

/** The server refused Rollwave's credentials, or Rollwave could not get any. That says nothing about a release. */
export class CredentialsError extends Error {
  override readonly name = 'CredentialsError';
  /** A sentence for the operator, without its full stop. */
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }
}

/** Many TLS servers refuse a client certificate by closing the connection, which a server that is down does too. */
export class HangUpError extends OutageError {
  readonly fix: string;

  constructor(fix: string) {
    super('it hung up while connecting');
    this.fix = fix;
  }
}

/** The fix comes before the server's words, because a check cuts a long reason short. */
export function withFix(problem: string, { fix, message }: CredentialsError | HangUpError): string {
  return `${problem}. ${fix} (${message}).`;
}
