# Where objects record cloud resources, beyond the ids that their own clean-up uses. Whatever is named at one of these
# paths, by id, address or label, is no orphan; nor is what bears the UID of one of these objects. "[]" looks in each
# element of a list. A row with `only` is read just for those types of resource.
- kind: Cluster.cluster.x-k8s.io
  balancer: [spec.controlPlaneEndpoint.host]
  address: [spec.controlPlaneEndpoint.host]
- kind: LinodeCluster.infrastructure.cluster.x-k8s.io
  balancer: [spec.controlPlaneEndpoint.host, "metadata.annotations[slipway.dev/replace-balancer]"]
  address: [spec.controlPlaneEndpoint.host, "metadata.annotations[slipway.dev/stable-address]"]
  firewall: [spec.network.nodeBalancerFirewallID]
- kind: CloudscaleCluster.infrastructure.cluster.x-k8s.io
  balancer: [spec.controlPlaneEndpoint.host, "metadata.annotations[slipway.dev/replace-balancer]"]
  address:
    - spec.controlPlaneEndpoint.host
    - spec.floatingIP.address
    - status.floatingIP
    - metadata.annotations[slipway.dev/stable-address]
# A provider records an id only after it has made the resource, so until then the name must do.
- kind: LinodeMachine.infrastructure.cluster.x-k8s.io
  only: [instance, firewall, volume]
  namesake: instance
  firewall: [spec.firewallID]
- kind: CloudscaleMachine.infrastructure.cluster.x-k8s.io
  only: [instance, volume]
  namesake: instance
- kind: LinodeFirewall.infrastructure.cluster.x-k8s.io
  only: [firewall]
  namesake: firewall
- kind: LinodeObjectStorageKey.infrastructure.cluster.x-k8s.io
  only: [storage-key]
- kind: LinodeMachineTemplate.infrastructure.cluster.x-k8s.io
  only: [firewall]
  firewall: [spec.template.spec.firewallID]
- kind: Machine.cluster.x-k8s.io
  only: [instance]
  instance: [spec.providerID]
- kind: BucketAccess.objectstorage.k8s.io
  only: [storage-key]
  storage-key: [status.accountID]
# The management cluster's own.
- kind: Node
  only: [instance]
  instance: [spec.providerID]
- kind: Service
  only: [balancer, firewall, address]
  balancer:
    - status.loadBalancer.ingress[].ip
    - metadata.annotations[service.beta.kubernetes.io/linode-loadbalancer-nodebalancer-id]
    - metadata.annotations[k8s.cloudscale.ch/loadbalancer-uuid]
  firewall: ["metadata.annotations[service.beta.kubernetes.io/linode-loadbalancer-firewall-id]"]
  address: ["status.loadBalancer.ingress[].ip", spec.loadBalancerIP]
- kind: PersistentVolume
  only: [volume]
  volume: [spec.csi.volumeHandle]
