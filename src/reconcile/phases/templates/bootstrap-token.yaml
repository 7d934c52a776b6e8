# What lets a machine with a token find its cluster, and get and renew a certificate. Tokens are made on demand.
- apiVersion: v1
  kind: ConfigMap
  metadata: { name: cluster-info, namespace: kube-public }
  data:
    kubeconfig:
      apiVersion: v1
      clusters:
        - cluster: { certificate-authority-data: "${authority}", server: "https://${endpoint}" }
          name: ""
      contexts: null
      current-context: ""
      kind: Config
      preferences: "${release.preferences?}"
      users: null
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: { name: "kubeadm:bootstrap-signer-clusterinfo", namespace: kube-public }
  rules: [{ apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get] }]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: { name: "kubeadm:bootstrap-signer-clusterinfo", namespace: kube-public }
  roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubeadm:bootstrap-signer-clusterinfo" }
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:anonymous" }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: { name: "kubeadm:get-nodes" }
  rules: [{ apiGroups: [""], resources: [nodes], verbs: [get] }]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "kubeadm:get-nodes" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: kubeadm:get-nodes
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "kubeadm:kubelet-bootstrap" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-bootstrapper
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "kubeadm:node-autoapprove-bootstrap" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:certificates.k8s.io:certificatesigningrequests:nodeclient
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "kubeadm:node-autoapprove-certificate-rotation" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:certificates.k8s.io:certificatesigningrequests:selfnodeclient
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes" }
