import type { Json } from '../../base/json.ts';
import { LIMITS } from '../../base/limits.ts';
import { clip } from '../../base/prose.ts';
import { carriesSecret, embedsSecret, isSecret } from '../../base/secrets.ts';
import type { Health } from '../../model/observation.ts';
import { describeIdentity, describeManifest, type Identity } from '../manifest.ts';
import type { Condition, WorkManifest } from './status-schema.ts';

export const HEALTH_CODES = {
  AwaitingAgent: 'progressing',
  Deleting: 'progressing',
  DeletionStuck: 'progressing',
  Unreadable: 'progressing',
  InTransition: 'progressing',
  NoStatus: 'progressing',
  NotAvailable: 'progressing',
  Progressing: 'progressing',
  ConditionNotMet: 'progressing',
  ConditionMissing: 'progressing',
  RuleError: 'progressing',
  RuleMatchesNothing: 'progressing',
  Degraded: 'failed',
  Forbidden: 'failed',
  UnknownKind: 'failed',
  NamespaceMissing: 'failed',
  ApplyFailed: 'failed',
  WorkComplete: 'failed',
} as const;

type Code = keyof typeof HEALTH_CODES;

const SUBJECT_CHARS = 120;

/** Only the quotation is cut to fit, so that the fix always survives. */
export function verdict(code: Code, finding: string, fix = '', quotation = ''): Health {
  const room = LIMITS.reasonChars - finding.length - fix.length - 6;
  const quoted = quotation && room > 0 ? `: "${clip(quotation.replace(/\s+/g, ' '), room)}"` : '';
  return { state: HEALTH_CODES[code], code, reason: `${finding}${quoted}.${fix && ` ${fix}`}` };
}

export function subjectOf({ kind, metadata }: WorkManifest): string {
  return clip(describeManifest({ kind, ...metadata }), SUBJECT_CHARS);
}

/** A cluster's errors and a rule's messages can repeat the object's values, in any encoding. */
export function mayRevealSecret(manifest: WorkManifest, message: string): boolean {
  return isSecret(manifest) || embedsSecret(message) || carriesSecret(manifest as Json);
}

export function quotable(manifest: WorkManifest, condition: Condition | undefined): string {
  const message = condition?.message ?? '';
  if (mayRevealSecret(manifest, message)) return '';
  // A refusal may quote a whole pod template before it says what is wrong with it.
  return message.replace(/^Failed to apply manifest: /, '').replace(/Invalid value: [\w.&]*[{[].*[}\]]: /s, '');
}

export const isForbidden = (condition: Condition | undefined): boolean =>
  /forbidden: User .* cannot /s.test(condition?.message ?? '');

/** The agent gives one reason for every failure to apply, so only the cluster's wording tells them apart. */
export function applyFailure(manifest: WorkManifest, applied: Condition): Health {
  const { message } = applied;
  const failure = (code: Code, fix: string): Health =>
    verdict(code, `${subjectOf(manifest)} was not applied`, fix, quotable(manifest, applied));
  if (isForbidden(applied) || message.includes('attempting to grant RBAC permissions')) {
    return failure(
      'Forbidden',
      'Set grantAgent: true, or allow the agent this kind with a ClusterRole labelled open-cluster-management.io/aggregate-to-work: "true".',
    );
  }
  if (/doesn't have a resource type|no matches for kind/.test(message)) {
    return failure('UnknownKind', 'Install its CRD on the cluster, or correct apiVersion and kind.');
  }
  if (/namespaces "[^"]*" not found/.test(message)) {
    return failure('NamespaceMissing', 'Add its Namespace to the manifests, or create it on the cluster.');
  }
  if (!manifest.metadata.namespace && /does not allow this method|empty namespace may not be set/.test(message)) {
    return failure('NamespaceMissing', 'Set metadata.namespace in the manifest.');
  }
  return failure(
    'ApplyFailed',
    mayRevealSecret(manifest, message) ? "Read the agent's message in the ManifestWork's status on the hub." : '',
  );
}

export function unmatchedRule(identifier: Identity): Health {
  const subject = clip(describeIdentity(identifier), SUBJECT_CHARS);
  return verdict(
    'RuleMatchesNothing',
    `The condition rules for ${subject} match no manifest, so they never run`,
    'Correct their resourceIdentifier: the group, the plural resource, the namespace and the name.',
  );
}
