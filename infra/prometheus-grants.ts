import type { Environment } from '../src/app/settings-reader.ts';

/** Each variable lists what `advance` may use for metric gates. The patterns admit no wildcard. */
const LISTS = {
  ROLLWAVE_PROMETHEUS_WORKSPACE_ARNS: {
    action: 'aps:QueryMetrics',
    pattern: /^arn:aws[a-z-]*:aps:[a-z0-9-]+:\d{12}:workspace\/ws-[\w-]+$/,
    example: 'arn:aws:aps:us-east-1:111122223333:workspace/ws-ID',
  },
  ROLLWAVE_PROMETHEUS_ROLE_ARNS: {
    action: 'sts:AssumeRole',
    pattern: /^arn:aws[a-z-]*:iam::\d{12}:role\/[\w+=.@/-]+$/,
    example: 'arn:aws:iam::111122223333:role/NAME',
  },
};

export interface Grant {
  action: string;
  arns: string[];
}

export function listed(list = ''): string[] {
  return list.match(/[^,\s]+/g) ?? [];
}

export function prometheusGrants(env: Environment): Grant[] {
  return Object.entries(LISTS).map(([variable, { action }]) => ({ action, arns: listed(env[variable]) }));
}

export function prometheusGrantProblems(env: Environment): string[] {
  return Object.entries(LISTS)
    .filter(([variable, { pattern }]) => !listed(env[variable]).every((arn) => pattern.test(arn)))
    .map(([variable, { example }]) => `${variable} must be whole ARNs with commas between them, such as ${example}.`);
}
