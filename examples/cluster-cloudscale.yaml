# A whole cluster on cloudscale.ch: a network, a load balancer, one control-plane machine and two workers. Try it with
#   slipway --sandbox apply -f examples/cluster-cloudscale.yaml --wait
# The sandbox takes any token. On the real cloud, Nodes need a Pod network, as in cluster.yaml.
apiVersion: v1
kind: Secret
metadata:
  name: harbour-token
stringData:
  token: put-your-token-here
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: harbour
spec:
  clusterNetwork:
    pods: { cidrBlocks: [10.244.0.0/16] }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudscaleCluster, name: harbour }
  controlPlaneRef: { apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: harbour-cp }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleCluster
metadata:
  name: harbour
spec:
  region: rma
  credentialsRef: { name: harbour-token }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: harbour-cp
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  replicas: 1
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudscaleMachineTemplate, name: harbour-cp }
  kubeadmConfigSpec:
    # users: [{ name: ops, sudo: "ALL=(ALL) NOPASSWD:ALL", sshAuthorizedKeys: ["ssh-ed25519 ..."] }]
    files:
      - path: /etc/motd
        content: |
          A control-plane machine of harbour.
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleMachineTemplate
metadata:
  name: harbour-cp
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  template:
    spec:
      flavor: flex-4-2
      image: ubuntu-24.04
      rootVolumeSize: 50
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
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudscaleMachineTemplate, name: harbour-md }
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
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleMachineTemplate
metadata:
  name: harbour-md
  labels: { cluster.x-k8s.io/cluster-name: harbour }
spec:
  template:
    spec:
      flavor: flex-4-2
      image: ubuntu-24.04
      rootVolumeSize: 50
