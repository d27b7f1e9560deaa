import { accessSync, constants, existsSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { resolve } from 'node:path';
import { fixturePath, fixturesRoot } from '../support/fixtures.ts';

function program(variable: string, name: string) {
  const path = process.env[variable];
  if (!path) throw new Error(`Set ${variable} to the path of OCM's \`${name}\` program.`);
  try {
    accessSync(path, constants.X_OK);
  } catch {
    throw new Error(`${variable} names ${path}, which is not a program that can be run.`);
  }
  return resolve(path);
}

export type Ocm = ReturnType<typeof requireOcm>;

/** What the environment says of OCM. Throws, naming the variable, if something is missing. */
export function requireOcm() {
  const programs = {
    work: program('OCM_WORK_BIN', 'work'),
    placement: program('OCM_PLACEMENT_BIN', 'placement'),
    policy: program('OCM_POLICY_BIN', 'config-policy-controller'),
  };
  if (!fixturesRoot || !['ocm-crds', 'policy-crds'].every((folder) => existsSync(fixturePath(folder))))
    throw new Error("Set ROLLWAVE_FIXTURES to a folder that has OCM's CRDs in ocm-crds/ and policy-crds/.");
  const version = process.env.OCM_VERSION || undefined;
  if (version !== undefined && version !== '1.1')
    throw new Error(`OCM_VERSION is ${version}. Set it to 1.1, or leave it unset for any later version.`);
  return { ...programs, version };
}

/** OCM's webhook listens on every address, and an API server dials the Service of any webhook that a test installs. */
export function requireOnlyLoopback() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.length === 0 || addresses.some((address) => !address?.internal))
    throw new Error('These tests run only in a network namespace that has nothing but loopback. Use npm run test:ocm.');
}
