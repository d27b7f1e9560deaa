import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
// The package's entry point loads its whole generated client, which outweighs the rest of Rollwave.
import {
  type Cluster,
  newClusters,
  newContexts,
  newUsers,
  type User,
} from '@kubernetes/client-node/dist/config_types.js';
import { parse, YAMLParseError } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../../ports/system.ts';

export interface Kubeconfig {
  cluster: Cluster;
  user: User & { tokenFile?: string };
}

const documentSchema = z.object({
  'current-context': z.string().nullish(),
  clusters: z.array(z.unknown()).nullish(),
  contexts: z.array(z.unknown()).nullish(),
  users: z.array(z.looseObject({ user: z.looseObject({ tokenFile: z.string().optional() }).nullish() })).nullish(),
});

function currentContext(text: string, folder: string): Kubeconfig {
  const parsed = documentSchema.safeParse(parse(text, { logLevel: 'error' }));
  if (!parsed.success) throw new Error('it is not a kubeconfig');
  const document = parsed.data;
  const context = newContexts(document.contexts).find(({ name }) => name === document['current-context']);
  if (!context) throw new Error('current-context names none of its contexts');
  const cluster = newClusters(document.clusters).find(({ name }) => name === context.cluster);
  if (!cluster) throw new Error(`it has no cluster "${context.cluster}"`);
  if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Error(`the server of cluster "${cluster.name}" is not an https URL`);
  }
  const user = newUsers(document.users).find(({ name }) => name === context.user);
  if (context.user && !user) throw new Error(`it has no user "${context.user}"`);
  const located = (file: string | undefined): string | undefined => file && resolve(folder, file);
  return {
    cluster: { ...cluster, caFile: located(cluster.caFile) },
    user: {
      name: '',
      ...user,
      certFile: located(user?.certFile),
      keyFile: located(user?.keyFile),
      tokenFile: located(document.users?.find(({ name }) => name === context.user)?.user?.tokenFile),
    },
  };
}

export function loadKubeconfig(source: { file: string } | { text: string }): Kubeconfig {
  try {
    return 'file' in source
      ? currentContext(readFileSync(source.file, 'utf8'), dirname(source.file))
      : currentContext(source.text, '.');
  } catch (error) {
    // The parser's own message quotes the line, which may hold a credential.
    const cause =
      error instanceof YAMLParseError ? `line ${error.linePos?.[0].line} is not valid YAML` : messageOf(error);
    throw new Error(
      `Cannot use the kubeconfig${'file' in source ? ` ${source.file}` : ''}: ${cause}. ` +
        'Give one whose current context is the hub, as "kubectl config view --minify --flatten" prints.',
    );
  }
}
