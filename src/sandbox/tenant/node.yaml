apiVersion: v1
kind: Node
metadata:
  name: "${name}"
  labels:
    kubernetes.io/hostname: "${name}"
    kubernetes.io/os: linux
    node-role.kubernetes.io/control-plane: "${role?}"
    slipway.dev/simulated: "true"
spec: { taints: "${taints?}" }
status:
  addresses: [{ type: InternalIP, address: "${address}" }, { type: Hostname, address: "${name}" }]
  nodeInfo:
    architecture: amd64
    bootID: simulated
    containerRuntimeVersion: simulated://0
    kernelVersion: simulated
    kubeProxyVersion: ""
    kubeletVersion: "${version}"
    machineID: simulated
    operatingSystem: linux
    osImage: Simulated by slipway-sandbox
    systemUUID: simulated
