import { describe, expect, it } from 'vitest';
import { healthRulesFor } from '../../src/core/health-rules.ts';
import { identifyManifest, matchesIdentifier } from '../../src/core/manifest.ts';
import { withSafeDefaults } from '../../src/core/safe-defaults.ts';

describe('safe defaults', () => {
  const object = (apiVersion, kind, spec = {}) => ({
    apiVersion,
    kind,
    metadata: { name: 'web', namespace: 'shop' },
    spec,
  });
  const deployment = object('apps/v1', 'Deployment', { replicas: 2 });
  const claim = object('v1', 'PersistentVolumeClaim');
  const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' },
  });
  const keda = object('keda.sh/v1alpha1', 'ScaledObject', { scaleTargetRef: { name: 'web' } });
  const fill = (manifests, rest = {}, protect = true) =>
    withSafeDefaults({ workload: { manifests }, ...rest }, { protect });
  const anyDeployment = { group: 'apps', resource: 'deployments', namespace: '*', name: 'w*' };

  it('adds watched rules, and leaves the update strategy of a plain Deployment alone', () => {
    expect(fill([deployment, object('v1', 'Service')]).manifestConfigs).toEqual([
      {
        resourceIdentifier: { group: 'apps', resource: 'deployments', namespace: 'shop', name: 'web' },
        conditionRules: healthRulesFor([deployment], []),
        feedbackScrapeType: 'Watch',
      },
    ]);
  });

  it.each([hpa, keda])('leaves replicas to a $kind', (scaler) => {
    expect(fill([deployment, scaler]).manifestConfigs[0].updateStrategy).toEqual({
      type: 'ServerSideApply',
      serverSideApply: { force: true, ignoreFields: [{ condition: 'OnSpokePresent', jsonPaths: ['.spec.replicas'] }] },
    });
  });

  it("adds nothing that the author's entries set", () => {
    const manifestConfigs = [
      {
        resourceIdentifier: anyDeployment,
        conditionRules: [{ condition: 'Ready' }],
        updateStrategy: { type: 'Update' },
      },
    ];
    expect(fill([deployment, hpa], { manifestConfigs }).manifestConfigs).toEqual(manifestConfigs);
  });

  it("adds rules after an entry without any, and repeats the author's scrape type", () => {
    const own = { resourceIdentifier: anyDeployment, feedbackScrapeType: 'Poll' };
    expect(fill([deployment], { manifestConfigs: [own] }).manifestConfigs).toMatchObject([
      own,
      { feedbackScrapeType: 'Poll', conditionRules: [{}, {}] },
    ]);
  });

  it('orphans what holds data, unless the author chose a policy for everything', () => {
    const own = { resource: 'configmaps', namespace: 'shop', name: 'kept' };
    const deleteOption = { propagationPolicy: 'SelectivelyOrphan', selectivelyOrphans: { orphaningRules: [own] } };
    expect(
      fill([claim, object('v1', 'Namespace'), deployment], { deleteOption }).deleteOption.selectivelyOrphans
        .orphaningRules,
    ).toEqual([
      own,
      { group: '', resource: 'persistentvolumeclaims', namespace: 'shop', name: 'web' },
      { group: '', resource: 'namespaces', name: 'web' },
    ]);
    expect(fill([claim]).deleteOption.propagationPolicy).toBe('SelectivelyOrphan');
    expect(fill([claim], { deleteOption: { propagationPolicy: 'Foreground' } }).deleteOption).toEqual({
      propagationPolicy: 'Foreground',
    });
  });

  it('applies claims on the server side, and protects nothing in a ManifestWorkReplicaSet', () => {
    expect(fill([claim]).manifestConfigs[0].updateStrategy.type).toBe('ServerSideApply');
    expect(fill([claim], {}, false)).toEqual({ workload: { manifests: [claim] } });
  });

  it('matches identifiers as the agent does', () => {
    const matches = (change) => matchesIdentifier({ ...anyDeployment, ...change }, identifyManifest(deployment));
    expect([{}, { name: '*e*' }, { name: 'we*eb' }, { namespace: undefined }, { group: '*' }].map(matches)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});
