# What ClusterUpgradeGroups need on the hub, on top of hub-rbac.yaml: kubectl apply -f infra/hub-rbac-cluster-api.yaml
# RBAC cannot narrow a patch to one field. To narrow it to some namespaces, use a RoleBinding in each instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollwave-cluster-api
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusterclasses]
    verbs: [get, list, watch]
  # A Cluster's own status does not show whether these are rolling or broken.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinepools, machinedeployments]
    verbs: [list, watch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [list, watch]
  # Some providers keep their control planes in this group. Add yours if it is missing.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [azuremanagedcontrolplanes, azureasomanagedcontrolplanes, gcpmanagedcontrolplanes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollwave-cluster-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rollwave-cluster-api
subjects:
  - kind: ServiceAccount
    name: rollwave
    namespace: rollwave
