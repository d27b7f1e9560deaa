import { FUNCTION_PARTS, parameterName, storedVariables } from '../src/app/variables.ts';
import type { JsonObject } from '../src/core/base/json.ts';
import { DUE_INDEX } from '../src/store/table-definition.ts';
import type { Grant } from './prometheus-grants.ts';

export type FunctionName = keyof typeof FUNCTION_PARTS;

export const TABLE_NAME = `\${self:custom.prefix}`;

interface Grants {
  /** Partition keys of the table. Every function may read all of it. */
  put: string[];
  delete: string[];
  invoke: FunctionName[];
  /** It talks to the hub. */
  hub?: true;
  /** It runs the queries of metric gates. */
  prometheus?: true;
}

export const GRANTS: Readonly<Record<FunctionName, Grants>> = {
  api: { put: ['requests', 'inboxes'], delete: [], invoke: ['revise', 'advance'] },
  revise: {
    put: [
      'repo',
      'chunks#index',
      'revisions#*',
      'chunks#revision#*',
      'requests',
      'inboxes',
      'notes',
      'charts',
      'budgets',
    ],
    delete: ['chunks#index', 'chunks#revision#*', 'requests'],
    invoke: ['advance'],
    hub: true,
  },
  advance: {
    put: ['rollouts', 'chunks#cursor#*', 'inboxes', 'budgets', 'alerts', 'audit', 'audit#*'],
    delete: ['chunks#cursor#*', 'revisions#*', 'chunks#revision#*'],
    invoke: [],
    hub: true,
    prometheus: true,
  },
  tick: { put: ['inboxes', 'notes'], delete: ['audit', 'audit#*'], invoke: ['revise', 'advance'], hub: true },
};

/** As the Serverless Framework spells a function's name in logical ids. */
export function logicalName(name: FunctionName): string {
  return name.charAt(0).toUpperCase() + name.slice(1);
}

/** Made from names, not references, because the functions depend on their roles, and the stack may not own the table. */
function arn(service: string, resource: string): JsonObject {
  return { 'Fn::Sub': `arn:\${AWS::Partition}:${service}:\${AWS::Region}:\${AWS::AccountId}:${resource}` };
}

function allow(Action: string[], Resource: (JsonObject | string)[], Condition?: JsonObject): JsonObject[] {
  return Resource.length > 0 ? [{ Effect: 'Allow', Action, Resource, Condition }] : [];
}

function statements(name: FunctionName, prometheus: Grant[]): JsonObject[] {
  const grants = GRANTS[name];
  const table = arn('dynamodb', `table/${TABLE_NAME}`);
  const write = (action: string, keys: string[]): JsonObject[] =>
    allow([action], keys.length > 0 ? [table] : [], { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': keys } });
  const parameters = storedVariables(FUNCTION_PARTS[name]).map((variable) =>
    arn('ssm', parameterName(`parameter\${self:custom.secretsPath}`, variable)),
  );
  const functions = grants.invoke.map((target) => arn('lambda', `function:\${self:custom.prefix}-${target}`));
  return [
    ...allow(
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      [{ 'Fn::GetAtt': [`${logicalName(name)}LogGroup`, 'Arn'] }],
    ),
    ...allow(['dynamodb:GetItem', 'dynamodb:Query'], [table]),
    ...allow(['dynamodb:Query'], [arn('dynamodb', `table/${TABLE_NAME}/index/${DUE_INDEX}`)]),
    ...write('dynamodb:PutItem', grants.put),
    ...write('dynamodb:DeleteItem', grants.delete),
    ...allow(['ssm:GetParameters'], parameters),
    ...allow(['lambda:InvokeFunction'], functions),
    // Whoever starts `advance` keeps it within the account's concurrency. This action has no narrower resource.
    ...allow(['lambda:GetAccountSettings'], grants.invoke.includes('advance') ? ['*'] : []),
    ...(grants.prometheus ? prometheus.flatMap(({ action, arns }) => allow([action], arns)) : []),
  ];
}

/** Lambda manages a VPC function's network interfaces with its role. The denial keeps the function's code from that. */
function vpcStatements(): JsonObject[] {
  const actions = [
    'ec2:CreateNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:DeleteNetworkInterface',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ];
  const fromCode = { Null: { 'lambda:SourceFunctionArn': 'false' } };
  return [...allow(actions, ['*']), { Effect: 'Deny', Action: actions, Resource: '*', Condition: fromCode }];
}

function document(Statement: JsonObject[]): JsonObject {
  return { Version: '2012-10-17', Statement };
}

export function role(name: FunctionName, inVpc: boolean, prometheus: Grant[]): JsonObject {
  const vpc = { PolicyName: 'vpc', PolicyDocument: document(vpcStatements()) };
  return {
    Type: 'AWS::IAM::Role',
    Properties: {
      AssumeRolePolicyDocument: document([
        { Effect: 'Allow', Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' },
      ]),
      Policies: [{ PolicyName: name, PolicyDocument: document(statements(name, prometheus)) }, ...(inVpc ? [vpc] : [])],
    },
  };
}
