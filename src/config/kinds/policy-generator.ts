import { type Json, textAt } from '../../core/base/json.ts';
import { groupOf } from '../../core/works/manifest.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';

export const isPolicyGenerator = (value: Json): boolean =>
  textAt(value, 'kind') === 'PolicyGenerator' && groupOf(textAt(value, 'apiVersion')) === POLICY_GROUP;

export const GENERATOR_NOT_RUN = {
  cause: 'Rollwave does not run a PolicyGenerator, so its policies would go nowhere.',
  fix: 'Commit its output: run `kustomize build --enable-alpha-plugins FOLDER > policies.yaml`, and put that file under the config root. Move the generator and its manifests out of the root, or list them in .rollwaveignore.',
};
