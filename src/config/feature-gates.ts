import type { Tuning } from '../ports/tuning.ts';
import { quote, suggest } from './suggest.ts';

export type FeatureGates = Tuning['featureGates'];

/** Reads `Name=true,Other=false`, as Kubernetes components do. A gate left out is off; bad text throws a RangeError. */
export function parseFeatureGates(text: string): FeatureGates {
  const gates: FeatureGates = { ClusterUpgradeGroup: false };
  for (const entry of text.split(',').filter((one) => one.trim() !== '')) {
    const [name = '', ...rest] = entry.split('=').map((word) => word.trim());
    if (!Object.hasOwn(gates, name)) {
      throw new RangeError(`There is no feature gate ${quote(name)}. ${suggest(name, Object.keys(gates))}`);
    }
    const value = rest.join('=').toLowerCase();
    if (value !== 'true' && value !== 'false') throw new RangeError(`Write ${name}=true or ${name}=false.`);
    gates[name as keyof FeatureGates] = value === 'true';
  }
  return gates;
}
