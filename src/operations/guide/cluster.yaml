# The part of a first cluster that is the same on every cloud.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  clusterNetwork:
    pods: { cidrBlocks: ["${podRange}"] }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: "${clusterKind}", name: "${name}" }
  controlPlaneRef: { apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: "${name}-cp" }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${name}-cp"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  replicas: "${controlPlanes}"
  version: "${version}"
  machineTemplate:
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: "${templateKind}", name: "${name}-cp" }
  kubeadmConfigSpec:
    format: cloud-config
    users: "${users?}"
    initConfiguration: "${init?}"
    joinConfiguration: "${join?}"
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${name}-md"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  clusterName: "${name}"
  replicas: "${workers}"
  selector:
    matchLabels: { cluster.x-k8s.io/deployment-name: "${name}-md" }
  template:
    metadata:
      labels: { cluster.x-k8s.io/deployment-name: "${name}-md" }
    spec:
      clusterName: "${name}"
      version: "${version}"
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: "${name}-md" }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: "${templateKind}", name: "${name}-md" }
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${name}-md"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  template:
    spec:
      format: cloud-config
      users: "${users?}"
