# Roles for slipway on a management cluster; docs/operating.md says whom to bind to each.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-viewer
# Every view, and why. It reads no Secret, so it sees a cloud only with a token of the user's own.
rules:
  - apiGroups:
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - kamaji.clastix.io
      - objectstorage.k8s.io
    resources: ["*"]
    verbs: [get, list, watch]
  - { apiGroups: [""], resources: [namespaces, events, pods], verbs: [get, list, watch] }
  # Which controllers, webhooks and API services are installed, and whether they are alive.
  - { apiGroups: [apps], resources: [deployments, daemonsets], verbs: [get, list, watch] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [services], verbs: [get, list] }
  # What the management cluster itself has in the cloud is no orphan.
  - { apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [list] }
  - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch] }
  - { apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list] }
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-operator
# With slipway-viewer: apply, edit, scale, delete and drain. It cannot take the Lease or bypass a webhook.
rules:
  - apiGroups:
      - cluster.x-k8s.io
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - kamaji.clastix.io
      - objectstorage.k8s.io
    resources: ["*"]
    verbs: [create, update, patch, delete]
  - { apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, watch, create, update, patch, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slipway-serve
# The core. With the Role below, it is all that `slipway serve` needs.
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, clusters/status, machinedeployments/status, machinesets/status, machines/status]
    verbs: [get, list, watch, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinepools]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets, machines]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups:
      - addons.cluster.x-k8s.io
      - bootstrap.cluster.x-k8s.io
      - controlplane.cluster.x-k8s.io
      - infrastructure.cluster.x-k8s.io
      - objectstorage.k8s.io
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [kamaji.clastix.io]
    resources: [tenantcontrolplanes, tenantcontrolplanes/status]
    verbs: [get, list, watch, patch]
  - { apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, patch, delete] }
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch] }
  # Its UID marks cloud resources as this management cluster's.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  # To leave a kind alone where its upstream controller is installed.
  - { apiGroups: [apps], resources: [deployments, daemonsets], verbs: [list, watch] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slipway-leader
  namespace: kube-system
rules:
  # RBAC cannot limit a create to one name.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [slipway], verbs: [get, update] }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slipway
  namespace: kube-system
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slipway-serve
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slipway-serve }
subjects: [{ kind: ServiceAccount, name: slipway, namespace: kube-system }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slipway-leader
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: slipway-leader }
subjects: [{ kind: ServiceAccount, name: slipway, namespace: kube-system }]
