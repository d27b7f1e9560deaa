import { formatDuration } from '../../core/base/duration.ts';
import { digest } from '../../report/wording.ts';
import { exploreClusters } from './browser/explore.ts';
import { filterItems } from './browser/filter.ts';
import { morph } from './browser/morph.ts';
import { keepCurrent } from './browser/refresh.ts';
import { STYLESHEET } from './style/sheet.ts';

interface Asset {
  path: string;
  type: string;
  body: string;
}

/**
 * The script is the compiled text of these functions, so it is the same under tsc, tsx and a bundler with no build
 * step. In return each may use nothing but its parameters and the language's globals. tsx wraps functions in `__name`.
 */
const SCRIPT = `const __name = (named) => named;
(${keepCurrent})(window, ${morph}, ${formatDuration}, [${filterItems}, ${exploreClusters}]);`;

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><rect width="24" height="24" rx="6" fill="#2563d9"/>
<path d="M5 9.5q3.5-4 7 0t7 0M5 15q3.5-4 7 0t7 0" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round"/></svg>`;

function asset(extension: string, type: string, body: string): Asset {
  return { path: `/assets/${digest(body)}.${extension}`, type: `${type}; charset=utf-8`, body };
}

export const ASSETS = {
  script: asset('js', 'text/javascript', SCRIPT),
  style: asset('css', 'text/css', STYLESHEET),
  icon: asset('svg', 'image/svg+xml', ICON),
};
