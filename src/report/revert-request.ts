import { plural } from '../core/base/prose.ts';
import { type RolloutView, type RunView, sourceOf } from '../core/view/types.ts';
import type { PullRequests } from '../ports/github.ts';
import { aroundTable, code, failureTable, prose, titleText } from './markdown.ts';
import { digest, rolloutUrl, runSubject, shortHash, tally } from './wording.ts';

type RestoreRequest = Parameters<PullRequests['openRestore']>[0];

const BODY_BYTES = 30_000;

/** Describes the pull request that makes Git agree with a rollback, if the history has the revision to restore. */
export function revertRequest(
  view: RolloutView,
  rollback: RunView,
  publicUrl?: string,
  inPublicRepo = false,
): RestoreRequest | undefined {
  const { rollout, undone, history } = view;
  const stable = history.find(({ hash }) => hash === (rollback.revision ?? view.stable));
  if (!stable) return undefined;
  const bad = history.find(({ hash, run }) => (undone ? hash === undone.revision : run === rollback.undoes));
  const { commit, pullRequest, title } = rollback.change;
  const source = sourceOf(stable);
  const url = rolloutUrl(publicUrl, rollout);
  const shown = inPublicRepo ? undefined : undone;
  const before = [
    `Rollwave rolled back ${pullRequest === undefined ? commit : `#${pullRequest}`} (${prose(title)}) in ${code(rollout)}.`,
    `Git still asks for that change. This restores the rollout's files to revision ${stable.number}, as of ${source.commit}. Any other edit to those files since then goes back too.`,
    shown ? evidence(shown) : '',
  ];
  return {
    // Every rollback of one change uses the same branch, so GitHub itself allows only one pull request.
    branch: `rollwave/revert-${rollout.replace(/[^a-z0-9]+/gi, '-').slice(0, 60)}-${digest([rollout, commit])}`,
    from: source.commit,
    files: [...new Set([...source.files, ...(bad?.files ?? [])])].sort(),
    // The change's own title stays out: a title cannot be escaped, and becomes a commit message.
    title: titleText(`Revert ${shortHash(commit)} in ${rollout}`),
    body: aroundTable(before, failureTable(shown?.waves ?? []), [url ? `[Status](${url})` : ''], BODY_BYTES),
  };
}

function evidence(undone: RunView): string {
  const totals = `${plural(undone.counts.total, 'cluster')}: ${tally(undone.counts)}`;
  return `**${prose(undone.message, 1_500)}**\n\nRun ${undone.number}, ${prose(runSubject(undone))}, ended with ${totals}.`;
}
