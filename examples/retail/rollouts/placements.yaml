# On a real hub, the namespace needs a ManagedClusterSetBinding.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: { name: lab, namespace: till }
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector: { matchLabels: { type: lab } }
  # Without these, a cluster that goes offline drops out of the Placement.
  tolerations:
    - { key: cluster.open-cluster-management.io/unreachable, operator: Exists }
    - { key: cluster.open-cluster-management.io/unavailable, operator: Exists }
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: { name: stores, namespace: till }
spec:
  predicates:
    - requiredClusterSelector:
        labelSelector: { matchLabels: { type: store } }
  tolerations:
    - { key: cluster.open-cluster-management.io/unreachable, operator: Exists }
    - { key: cluster.open-cluster-management.io/unavailable, operator: Exists }
  decisionStrategy:
    groupStrategy:
      decisionGroups:
        - groupName: europe
          groupClusterSelector:
            labelSelector: { matchLabels: { region: europe } }
        - groupName: americas
          groupClusterSelector:
            labelSelector: { matchLabels: { region: americas } }
        - groupName: asia
          groupClusterSelector:
            labelSelector: { matchLabels: { region: asia } }
