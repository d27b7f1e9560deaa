import { expect, it } from 'vitest';
import type { LabelSelector, Upgrade } from '../../src/core/model/spec.ts';
import { clashingTargets } from '../../src/core/upgrades/overlap.ts';

/** A term is `key=a|b`, `key!=a|b`, `key?` for a label that exists, or `key!` for one that does not. */
function selector(text: string): LabelSelector {
  const operators = { '=': 'In', '!=': 'NotIn', '?': 'Exists', '!': 'DoesNotExist' } as const;
  const matchExpressions = [...text.matchAll(/(\w+)(!=|=|\?|!)([\w|]*)/g)].map(([, key = '', sign, values]) => ({
    key,
    operator: operators[sign as keyof typeof operators],
    values: values ? values.split('|') : undefined,
  }));
  return { matchExpressions };
}

/** Each word is a target: a cluster's name, or a selector in braces. A minus before it means `doNotDeploy`. */
const group = (className: string, text: string): Upgrade => ({
  className,
  targets: text.split(' ').map((name) => {
    const match = name.replace(/^-/, '');
    const by = match.startsWith('{') ? { clusterSelector: selector(match) } : { clusterName: match };
    return { name, doNotDeploy: match !== name, ...by };
  }),
});

it.each([
  ['a b', 'c b', ['b', 'b']],
  ['a', '{}', ['a', '{}']],
  ['{env=prod}', '{env=prod}', ['{env=prod}', '{env=prod}']],
  ['{env=prod,region=eu}', '{env=prod|stage}', ['{env=prod,region=eu}', '{env=prod|stage}']],
  ['{env=prod}', '{env!=stage}', ['{env=prod}', '{env!=stage}']],
  ['{env=prod}', '{env?}', ['{env=prod}', '{env?}']],
  ['{env=prod}', '-{env=stage} {}', ['{env=prod}', '{}']],
  ['-a {env=prod}', '-a {env?}', ['{env=prod}', '{env?}']],
  ['a', 'a -a', ['a', 'a']],
])('the targets %s and %s clash for certain, unless the class is the same', (a, b, targets) => {
  expect(clashingTargets(group('v2', a), group('v3', b))).toEqual(targets);
  expect(clashingTargets(group('v3', b), group('v2', a))).toEqual(targets.toReversed());
  expect(clashingTargets(group('v2', a), group('v2', b))).toBeUndefined();
});

it.each([
  ['a', 'b'],
  ['a', '{env=prod}'],
  ['a', '-a {}'],
  ['a', '-{trial?} {}'],
  ['-a a', 'a'],
  ['{env=prod}', '{env=stage}'],
  ['{env=prod}', '{region=eu}'],
  ['{env=prod}', '{env!}'],
  ['{env?}', '{env!=prod}'],
  ['{env=prod,trial?}', '-{trial?} {env=prod}'],
  ['{env=prod,trial?}', '-a {env=prod}'],
  ['{env=prod,env=stage}', '{}'],
])('the targets %s and %s need not clash', (a, b) => {
  expect(clashingTargets(group('v2', a), group('v3', b))).toBeUndefined();
  expect(clashingTargets(group('v3', b), group('v2', a))).toBeUndefined();
});
