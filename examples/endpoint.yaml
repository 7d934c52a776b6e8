# The least that asks Linode for an API endpoint: one NodeBalancer, listening on 6443, and no machines.
# With no credentialsRef, the token is LINODE_TOKEN or linode-cli's.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: harbour
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: LinodeCluster
    name: harbour
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata:
  name: harbour
spec:
  region: us-ord
  network:
    loadBalancerType: NodeBalancer
