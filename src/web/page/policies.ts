import { html } from 'hono/html';
import { someNames } from '../../core/base/prose.ts';
import type { PolicyView, RolloutView } from '../../core/view/types.ts';
import { violationsOf } from '../../report/wording.ts';
import { badge, type Content, facts, type Markup } from './components.ts';

const CLUSTERS_NAMED = 20;

function policyRow(policy: PolicyView): Markup {
  const { name, counts, unknown } = policy;
  const violations = violationsOf(policy).map(
    ({ cause, clusters }) => html`<p><strong>${someNames(clusters, CLUSTERS_NAMED)}</strong>: ${cause}</p>`,
  );
  return html`<li id="policy:${name}"><h3>${name}
    ${counts.nonCompliant > 0 && badge({ tone: 'bad', label: `${counts.nonCompliant} NonCompliant` })}</h3>
    ${facts(`${counts.compliant} Compliant`, unknown.length > 0 && `Unknown on ${someNames(unknown, CLUSTERS_NAMED)}`)}
    ${violations}</li>`;
}

export function policySection({ policies }: RolloutView): Content {
  if (!policies) return undefined;
  return html`<section id="policies"><h2>Policies</h2><ol class="card rows">${policies.map(policyRow)}</ol></section>`;
}
