# The fleet that a new sandbox opens on. The real core builds it in the simulated cloud.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: core, namespace: payments}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: core}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata: {name: core, namespace: payments}
spec:
  region: us-ord
  network: {loadBalancerType: NodeBalancer}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: quay, namespace: shop}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: quay}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata: {name: quay, namespace: shop}
spec:
  region: us-ord
  network:
    loadBalancerType: NodeBalancer
    additionalPorts: [{port: 8132}]
