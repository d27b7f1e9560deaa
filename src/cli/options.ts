import { InvalidArgumentError } from 'commander';
import { type FeatureGates, parseFeatureGates } from '../config/feature-gates.ts';
import { NAMESPACE_NAME } from '../config/namespace-name.ts';
import { parseDuration } from '../core/base/duration.ts';
import { messageOf } from '../ports/system.ts';

export const DEV_URL = 'http://127.0.0.1:8787';

export function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

export function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (wholeNumber(text) < least || Number(text) > most)
      throw new InvalidArgumentError(`It must be from ${least} to ${most}.`);
    return Number(text);
  };
}

export const port = between(0, 65_535);

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Write it like 30s or 2m.');
  return ms;
}

export function featureGates(text: string): FeatureGates {
  try {
    return parseFeatureGates(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

/** Empty text means that there is no default, as it does in a deployment's settings. */
export function namespace(text: string): string {
  if (text !== '' && !NAMESPACE_NAME.test(text))
    throw new InvalidArgumentError('Use up to 63 lower-case letters, digits and hyphens.');
  return text;
}

export function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as KEY=VALUE.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

export const repeatable = (text: string, earlier: string[] = []): string[] => [...earlier, text];
