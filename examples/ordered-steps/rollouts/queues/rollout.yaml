apiVersion: rollwave.dev/v1alpha1
kind: ManifestWorkRollout
metadata: { name: queues, namespace: apps }
spec:
  # A cluster gets each step once the one above it is healthy there.
  # The work agent may not manage Queues until a role allows it.
  grantAgent: true
  ordered: true
  steps:
    - { name: crds, manifests: [./crds] }
    - { name: operator, manifests: [./operator] }
    - { name: app, manifests: [./app] }
  placementRefs:
    - name: stores
      rolloutStrategy:
        type: ProgressivePerGroup
        progressivePerGroup:
          mandatoryDecisionGroups: [{ groupName: canary }]
          progressDeadline: 10m
        failureStrategy: AbortAll
