apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: { name: harbour }
spec:
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: PROVIDERCluster, name: harbour }
