# Manifests that slipway keeps in every managed cluster of this namespace, unless it is labelled no-defaults. Try it with
#   slipway --sandbox apply -f examples/cluster.yaml -f examples/resource-set.yaml --wait
apiVersion: v1
kind: ConfigMap
metadata:
  name: defaults
data:
  priorities.yaml: |
    apiVersion: scheduling.k8s.io/v1
    kind: PriorityClass
    metadata:
      name: batch
    value: -100
    description: Gives way to everything else.
---
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata:
  name: defaults
spec:
  strategy: Reconcile
  clusterSelector:
    matchExpressions: [{ key: no-defaults, operator: DoesNotExist }]
  resources: [{ kind: ConfigMap, name: defaults }]
