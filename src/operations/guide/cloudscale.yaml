# A first cluster's infrastructure on cloudscale.ch.
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleCluster
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
  annotations: "${annotations?}"
spec:
  region: "${region}"
  credentialsRef: { name: "${name}-credentials" }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleMachineTemplate
metadata:
  name: "${name}-cp"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  template:
    spec:
      flavor: "${controlPlaneSize}"
      image: ubuntu-24.04
      rootVolumeSize: 50
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleMachineTemplate
metadata:
  name: "${name}-md"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  template:
    spec:
      flavor: "${workerSize}"
      image: ubuntu-24.04
      rootVolumeSize: 50
