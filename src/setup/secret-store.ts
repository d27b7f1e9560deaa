import { mkdir, writeFile } from 'node:fs/promises';
import { secretFiles } from '../app/secret-files.ts';
import { parameterName, type Variable } from '../app/variables.ts';
import type { AwsTarget } from '../aws/client-config.ts';
import { ssmParameters, ssmWriter } from '../aws/parameters.ts';

export interface SecretStore {
  place: string;
  has(variable: Variable): Promise<boolean>;
  put(variable: Variable, value: string): Promise<void>;
}

export function secretsInSsm(path: string, target?: AwsTarget): SecretStore {
  const [get, put] = [ssmParameters(target), ssmWriter(target)];
  return {
    place: `SSM under ${path}`,
    has: async (variable) => (await get([parameterName(path, variable)])).size > 0,
    put: (variable, value) => put(parameterName(path, variable), value),
  };
}

export async function secretsInFolder(folder: string): Promise<SecretStore> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return {
    place: `the folder ${folder}`,
    has: async (variable) => (await secretFiles([parameterName(folder, variable)])).size > 0,
    put: (variable, value) => writeFile(parameterName(folder, variable), value, { mode: 0o600 }),
  };
}
