# All that Rollwave needs on the hub: kubectl apply -f infra/hub-rbac.yaml
# Whoever can write ManifestWorks can deploy to every cluster, so guard this account's credentials accordingly.
apiVersion: v1
kind: Namespace
metadata:
  name: rollwave
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rollwave
  namespace: rollwave
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollwave
rules:
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [get, list, watch, create, patch, delete]
  # A hub with NilExecutorValidating asks for this before it takes a work that names no executor.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    resourceNames: ["system:serviceaccount::klusterlet-work-sa"]
    verbs: [execute-as]
  # A plan warns of a live one that has a rollout's name.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworkreplicasets]
    verbs: [get]
  # get, create and patch are only for Placements that are declared in Git.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions, managedclusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollwave
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rollwave
subjects:
  - kind: ServiceAccount
    name: rollwave
    namespace: rollwave
