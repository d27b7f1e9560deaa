import { createMemoryGitHub, type MemoryGitHub } from '../support/memory-github.ts';
import { Authors } from './authors.ts';
import { calm } from './calm.ts';
import { Deployment } from './deployment.ts';
import { Fleet } from './fleet.ts';
import { Operators } from './operators.ts';
import { Oracle } from './oracle/oracle.ts';
import { orphanChunks } from './oracle/settled.ts';
import { Reshaping } from './reshaping.ts';
import { Retail, STORES } from './retail.ts';
import type { Sabotage } from './sabotage.ts';
import { Sharing } from './sharing.ts';
import { type Setting, Stage } from './stage.ts';
import { storm } from './storm.ts';

export interface Cast {
  stage: Stage;
  github: MemoryGitHub;
  authors: Authors;
  reshaping: Reshaping;
  sharing: Sharing;
  retail: Retail;
  fleet: Fleet;
  operators: Operators;
  deployment: Deployment;
  oracle: Oracle;
}

function castOf(stage: Stage, sabotage: Sabotage | undefined): Cast {
  const github = createMemoryGitHub(stage.time);
  github.enforceLimits();
  const authors = new Authors(stage, github, (after) =>
    deployment.webhook('push', { ref: 'refs/heads/main', after, deleted: false }),
  );
  const fleet = new Fleet(stage, authors.head.layout);
  const oracle = new Oracle({
    stage,
    github,
    authors,
    fleet,
    given: () => operators.given,
    unlisted: () => operators.unlisted,
  });
  const deployment: Deployment = new Deployment(stage, oracle.services, sabotage);
  const operators: Operators = new Operators(stage, github, authors, deployment);
  const [reshaping, sharing] = [new Reshaping(stage, authors), new Sharing(stage, authors)];
  const retail = new Retail(stage, authors, fleet, (name) => [...oracle.lifeOf(name).stables]);
  return { stage, github, authors, reshaping, sharing, retail, fleet, operators, deployment, oracle };
}

/** One whole life of a repo's rollouts: an install, a storm, and the calm in which everything has to settle. */
export async function simulate(seed: number, setting: Setting, sabotage?: Sabotage) {
  const cast = castOf(new Stage(seed, setting), sabotage);
  const { stage, authors, sharing } = cast;
  if (authors.editions.every(({ terms }) => terms.every(({ type }) => type === 'All'))) {
    authors.release('good');
    await stage.run(stage.world === 'promoted' ? 16_000 : 10_000);
    // A pin needs an earlier revision to name.
    if (stage.world === 'retail' && stage.dice.chance(0.6)) {
      authors.release('good');
      await stage.run(10_000);
    }
    authors.editStrategy(stage.world === 'promoted' && stage.dice.chance(0.6) ? [STORES] : authors.names);
  }
  if (stage.world === 'shared' && stage.dice.chance(0.25)) sharing.depend();
  await storm(cast);
  await calm(cast);
  // Whatever happened, the next release goes through, and sweeps up what dead workers left in the table.
  if (stage.dice.chance(0.1) && !stage.violation) {
    for (const name of authors.names) authors.release('good', name);
    await calm(cast);
    const orphans = orphanChunks(cast);
    if (orphans.length > 0) stage.fail(`Invariant 6: no item refers to the chunks ${orphans.join(', ')}.`);
  }
  return { violation: stage.violation, counts: stage.counts, trace: stage.trace };
}
