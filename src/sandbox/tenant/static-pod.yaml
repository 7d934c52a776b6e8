apiVersion: v1
kind: Pod
metadata:
  name: "${component}-${node}"
  namespace: kube-system
  labels: { component: "${component}", tier: control-plane }
  annotations: { kubernetes.io/config.mirror: simulated }
spec:
  nodeName: "${node}"
  containers: [{ name: "${component}", image: "registry.k8s.io/${component}:simulated" }]
