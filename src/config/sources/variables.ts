import { mentionsCluster, variablesIn } from '../../core/base/cluster-variables.ts';
import { isJsonObject, type Json, type JsonObject, mapValues, stringifyJson, textAt } from '../../core/base/json.ts';
import { someNames } from '../../core/base/prose.ts';
import type { Problem } from '../../core/model/desired.ts';
import { keysAt } from '../../core/works/spec.ts';
import { problemAt } from '../kinds/check.ts';
import { ships } from '../workload/hooks.ts';
import type { Located } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { differences, withoutDigests } from './differences.ts';
import type { RenderedDocument } from './output.ts';

/*
 * Variables are filled in after rendering, so a chart sees only their text. To find out what it does with that, the chart
 * is rendered once more with a mark in each variable. Every mark must come out, and nothing else may change.
 */

const FIX =
  'A chart may only pass a variable on. Where it encodes, tests or drops the value, write the value itself, for each group of clusters under "overrides".';

interface Mark {
  variable: string;
  marked: string;
  document: Located;
  path: Path;
}

/** Helm merges mappings, and lets anything else in later values replace what came before. */
function isReplaced(later: Json | undefined, [key, ...rest]: Path): boolean {
  if (later === undefined) return false;
  return !isJsonObject(later) || typeof key !== 'string' || isReplaced(later[key], rest);
}

export function withMarkedVariables(layers: readonly Located[]): { values: JsonObject[]; marks: Mark[] } {
  const marks: Mark[] = [];
  const values = layers.map((document, layer) => {
    const mark = (value: Json, path: Path): Json => {
      if (typeof value !== 'string')
        return mapValues(value, (inner, key) => mark(inner, [...path, Array.isArray(value) ? Number(key) : key]));
      if (!mentionsCluster(value) || layers.slice(layer + 1).some((later) => isReplaced(later.value, path)))
        return value;
      return variablesIn(value).reduce((text, variable) => {
        const marked = variable.replace(/\}?$/, (brace) => `0x${marks.length}x${brace}`);
        marks.push({ variable, marked, document, path });
        return text.replaceAll(variable, () => marked);
      }, value);
    };
    return mark(document.value, []) as JsonObject;
  });
  return { values, marks };
}

export function changedVariables(
  marks: readonly Mark[],
  plain: readonly RenderedDocument[],
  withMarks: readonly RenderedDocument[],
): Problem[] {
  const output = stringifyJson(withMarks.filter(ships).map(({ value }) => value));
  const lost = marks.filter(({ marked }) => !output.includes(stringifyJson(marked).slice(1, -1)));
  if (lost.length > 0) {
    const cause = 'A cluster variable in this value does not come through rendering verbatim.';
    return lost.map(({ document, path }) => problemAt(document, { path, cause, fix: FIX }));
  }
  const unmarked = (text: string): string =>
    marks.reduce((result, { marked, variable }) => result.replaceAll(marked, () => variable), text);
  // A checksum of a ConfigMap changes with the marks, and does no harm.
  const same = (a: string, b: string): boolean => withoutDigests(a) === withoutDigests(unmarked(b));
  return differences(plain, withMarks, same).map(({ document, fields }) => {
    const cause = `A cluster variable does not come through rendering verbatim in ${someNames(fields)}.`;
    return problemAt(document, { path: [], cause, fix: FIX });
  });
}

/** A chart's own files and Kustomize's secretGenerator can also put a variable into base64, where nothing fills it in. */
export function encodedVariables(documents: readonly RenderedDocument[]): Problem[] {
  return documents.filter(ships).flatMap((document) => {
    const field = { Secret: 'data', ConfigMap: 'binaryData' }[textAt(document.value, 'kind')];
    const keys = (field ? keysAt(document.value, field) : []).filter((key) =>
      mentionsCluster(Buffer.from(textAt(document.value, field ?? '', key), 'base64').toString()),
    );
    const cause = `A cluster variable does not come through rendering verbatim: ${someNames(keys)} has it in base64.`;
    const fix = 'Put that key under "stringData" of a Secret, or write the value itself.';
    return keys.length > 0 ? problemAt(document, { path: [], cause, fix }) : [];
  });
}
