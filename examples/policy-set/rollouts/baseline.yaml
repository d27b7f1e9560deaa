apiVersion: policy.open-cluster-management.io/v1beta1
kind: PolicySet
metadata:
  name: baseline
  namespace: governance
spec:
  description: A namespace for tenants, then its quota
  orderPolicies: true
  grantAgent: true # the policy add-on does not let the work agent manage templates
  policies: [tenant-namespace, tenant-quota]
  rolloutStrategy:
    type: ProgressivePerGroup
    progressivePerGroup:
      mandatoryDecisionGroups: [{ groupName: canary }]
      minSuccessTime: 2s # short for trying it out; give a real fleet minutes
      progressDeadline: 10m
      maxFailures: 10%
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: baseline
  namespace: governance
placementRef: { apiGroup: cluster.open-cluster-management.io, kind: Placement, name: fleet }
subjects:
  - { apiGroup: policy.open-cluster-management.io, kind: PolicySet, name: baseline }
