import { clip } from '../core/base/prose.ts';
import { TEXT_CHARS } from './limits.ts';

/** One short line. Escaping it is for whatever shows it. */
export function outsideText(text: string): string {
  return clip(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), TEXT_CHARS);
}
