# A whole cluster on Linode: a NodeBalancer, three control-plane machines and two workers. Try it with
#   slipway --sandbox apply -f examples/cluster.yaml --wait
# With no credentialsRef, the token is LINODE_TOKEN or linode-cli's. On a real cloud, Nodes are Ready once the cluster
# has a Pod network: apply one with kubectl, or let `slipway init` write a manifest that has Flannel.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: harbour
spec:
  clusterNetwork:
    pods: { cidrBlocks: [10.244.0.0/16] }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: harbour }
  controlPlaneRef: { apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: harbour-cp }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata:
  name: harbour
spec:
  region: us-ord
  network:
    loadBalancerType: NodeBalancer
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: harbour-cp
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: harbour-cp }
  kubeadmConfigSpec:
    files:
      - path: /etc/motd
        content: |
          A control-plane machine of harbour.
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata:
  name: harbour-cp
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  template:
    spec:
      region: us-ord
      type: g6-standard-2
      image: linode/ubuntu24.04
      # authorizedKeys: ["ssh-ed25519 ..."]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: harbour-md
spec:
  clusterName: harbour
  replicas: 2
  selector:
    matchLabels: { cluster.x-k8s.io/deployment-name: harbour-md }
  template:
    metadata:
      labels: { cluster.x-k8s.io/deployment-name: harbour-md }
    spec:
      clusterName: harbour
      version: v1.34.3
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: harbour-md }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: harbour-md }
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: harbour-md
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  template:
    spec:
      files:
        - path: /etc/motd
          content: |
            A worker of harbour.
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata:
  name: harbour-md
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  template:
    spec:
      region: us-ord
      type: g6-standard-2
      image: linode/ubuntu24.04
