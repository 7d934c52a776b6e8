# What a joining machine reads about its cluster. A mapping under a ConfigMap's data is stored as YAML text.
- apiVersion: v1
  kind: ConfigMap
  metadata: { name: kubeadm-config, namespace: kube-system }
  data: { ClusterConfiguration: "${config}" }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: { name: "kubeadm:nodes-kubeadm-config", namespace: kube-system }
  rules: [{ apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config], verbs: [get] }]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: { name: "kubeadm:nodes-kubeadm-config", namespace: kube-system }
  roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubeadm:nodes-kubeadm-config" }
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes" }
