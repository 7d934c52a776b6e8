# A first cluster's infrastructure on Linode.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
  annotations: "${annotations?}"
spec:
  region: "${region}"
  credentialsRef: { name: "${name}-credentials" }
  network: { loadBalancerType: NodeBalancer }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata:
  name: "${name}-cp"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  template:
    spec:
      region: "${region}"
      type: "${controlPlaneSize}"
      image: linode/ubuntu24.04
      authorizedKeys: "${sshKeys?}"
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata:
  name: "${name}-md"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  template:
    spec:
      region: "${region}"
      type: "${workerSize}"
      image: linode/ubuntu24.04
      authorizedKeys: "${sshKeys?}"
