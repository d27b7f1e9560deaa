import type * as z from 'zod/mini';
import { parameterName, VARIABLES, type Variable } from './variables.ts';

export type Environment = Readonly<Record<string, string | undefined>>;
type Value<V extends Variable> = z.infer<(typeof VARIABLES)[V]>;

/** Reads one variable at a time, and collects the problems instead of stopping at the first. */
export class SettingsReader {
  readonly problems: string[] = [];
  readonly #env: Environment;
  readonly #stored = new Map<Variable, { place: string; value: string | undefined }>();

  constructor(env: Environment) {
    this.#env = env;
  }

  useStored(kind: string, path: string, variables: readonly Variable[], found: ReadonlyMap<string, string>): void {
    for (const variable of variables) {
      const parameter = parameterName(path, variable);
      this.#stored.set(variable, { place: `${kind} ${parameter}`, value: found.get(parameter) });
    }
  }

  name(variable: Variable): string {
    const place = this.#fromEnv(variable) ? undefined : this.#stored.get(variable)?.place;
    return `ROLLWAVE_${variable}${place ? ` (${place})` : ''}`;
  }

  has(variable: Variable): boolean {
    return this.#text(variable) !== undefined;
  }

  optional<V extends Variable>(variable: V): Value<V> | undefined {
    if (!this.has(variable)) return undefined;
    const result = VARIABLES[variable].safeParse(this.#text(variable));
    if (!result.success) this.problems.push(`${this.name(variable)} must be ${result.error.issues[0]?.message}.`);
    return result.data as Value<V> | undefined;
  }

  /** The result means something only while there are no problems. */
  required<V extends Variable>(variable: V): Value<V> {
    if (!this.has(variable)) this.problems.push(`${this.name(variable)} is not set.`);
    return this.optional(variable) as Value<V>;
  }

  oneOf<V extends Variable>(...variables: V[]): V | undefined {
    const set = variables.filter((variable) => this.has(variable));
    if (set.length === 1) return set[0];
    const names = (set.length > 1 ? set : variables).map((variable) => this.name(variable)).join(', ');
    this.problems.push(`Set ${set.length > 1 ? 'only ' : ''}one of ${names}.`);
    return undefined;
  }

  #text(variable: Variable): string | undefined {
    return this.#fromEnv(variable) ?? (this.#stored.get(variable)?.value?.trim() || undefined);
  }

  #fromEnv(variable: Variable): string | undefined {
    return this.#env[`ROLLWAVE_${variable}`]?.trim() || undefined;
  }
}
