# The same on both clouds. PROVIDER stands for Linode or Cloudscale.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: { name: harbour }
spec:
  clusterNetwork: { pods: { cidrBlocks: [10.244.0.0/16] } }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: PROVIDERCluster, name: harbour }
  controlPlaneRef: { apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: harbour-cp }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: { name: harbour-cp }
spec:
  replicas: 1
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: PROVIDERMachineTemplate, name: harbour }
  kubeadmConfigSpec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: { name: harbour-md }
spec:
  clusterName: harbour
  replicas: 1
  selector: { matchLabels: { cluster.x-k8s.io/deployment-name: harbour-md } }
  template:
    metadata: { labels: { cluster.x-k8s.io/deployment-name: harbour-md } }
    spec:
      clusterName: harbour
      version: v1.34.3
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: harbour-md }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: PROVIDERMachineTemplate, name: harbour }
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: { name: harbour-md }
spec: { template: { spec: { files: [{ path: /etc/motd, content: first }] } } }
