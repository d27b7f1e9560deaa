// The import rules. `npm run lint` checks them, and docs/architecture.md explains the layers.
const rule = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

export default {
  forbidden: [
    rule('no-cycle', 'Move what both files need into a third. Imports of types count too.', {}, { circular: true }),
    rule(
      'core-is-pure',
      'The core does no I/O and knows no outer layer. Pass in what it needs.',
      { path: '^src/core/' },
      { pathNot: ['^src/core/', '^(node:)?(crypto|zlib)$', 'node_modules/(croner|lossless-json|zod)/'] },
    ),
    rule(
      'engine-knows-no-target',
      'The engine drives any target. Say what differs in TargetTraits.',
      { path: '^src/core/engine/' },
      { path: '^src/core/(works|upgrades)/', reachable: true },
    ),
    rule(
      'engine-has-one-door',
      'Import the engine from src/core/engine/index.ts.',
      { pathNot: '^src/core/engine/' },
      { path: '^src/core/engine/', pathNot: '^src/core/engine/index\\.ts$' },
    ),
    rule(
      'ports-stand-alone',
      'A port is shared by the pipeline and the adapters, so it imports only the core.',
      { path: '^src/ports/' },
      { path: '^src/', pathNot: '^src/(core|ports)/' },
    ),
    rule(
      'adapters-use-ports',
      'Adapters and reports import src/ports, and never a use case or an entry point.',
      { path: '^src/(hub|github|store|plugins|notify|aws|net|render|charts|report|config)/' },
      { path: '^src/(pipeline|app|web|cli|sandbox)/' },
    ),
    rule(
      'pipeline-uses-ports',
      'A use case reaches the outside through src/ports, and never through an adapter.',
      { path: '^src/pipeline/' },
      { path: '^src/', pathNot: '^src/(core|ports|config|report|pipeline)/' },
    ),
    rule(
      'kube-client-is-generic',
      'The Kubernetes client knows nothing of OCM or Cluster API.',
      { path: '^src/hub/kube/' },
      { path: '^src/hub/', pathNot: '^src/hub/kube/' },
    ),
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
