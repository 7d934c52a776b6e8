# Carries flannel.yaml into the cluster.
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: "${name}-flannel"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
spec:
  strategy: Reconcile
  clusterSelector:
    matchLabels: { cluster.x-k8s.io/cluster-name: "${name}" }
  resources:
    - { kind: ConfigMap, name: "${name}-flannel" }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "${name}-flannel"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${name}" }
data:
  flannel.yaml: "${flannel}"
