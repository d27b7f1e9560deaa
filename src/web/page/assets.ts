import { script, style } from '#generated/page';
import { digest } from '../../report/wording.ts';

interface Asset {
  path: string;
  type: string;
  body: string;
}

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#2563d9"/>
<path d="M5 9.5q3.5-4 7 0t7 0M5 15q3.5-4 7 0t7 0" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round"/></svg>`;

function asset(extension: string, type: string, body: string): Asset {
  return { path: `/assets/${digest(body)}.${extension}`, type: `${type}; charset=utf-8`, body };
}

export const ASSETS = {
  script: asset('js', 'text/javascript', script),
  style: asset('css', 'text/css', style),
  icon: asset('svg', 'image/svg+xml', ICON),
};
