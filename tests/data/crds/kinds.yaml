# The custom kinds, for CRDs that accept any field. The first version is stored. A kind is namespaced and has a
# status, and its plural ends in a plain "s", unless its row says otherwise.
- group: cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    - {kind: Cluster, short: [cl]}
    - {kind: Machine, short: [ma]}
    - {kind: MachineDeployment, short: [md]}
    - {kind: MachinePool, short: [mp]}
    - {kind: MachineSet, short: [ms]}
- group: bootstrap.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    - {kind: KubeadmConfig}
    - {kind: KubeadmConfigTemplate, status: false}
- group: controlplane.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    - {kind: KubeadmControlPlane, short: [kcp]}
- group: addons.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    - {kind: ClusterResourceSet}
    - {kind: ClusterResourceSetBinding}
- group: infrastructure.cluster.x-k8s.io
  versions: [v1alpha2]
  kinds:
    - {kind: LinodeCluster, short: [lc]}
    - {kind: LinodeFirewall, short: [lfw]}
    - {kind: LinodeMachine, short: [lm]}
    - {kind: LinodeMachineTemplate, short: [lmt]}
    - {kind: LinodeObjectStorageBucket, short: [lobj]}
    - {kind: LinodeObjectStorageKey, short: [lobjkey]}
    - {kind: LinodePlacementGroup, short: [lpg]}
    - {kind: LinodeVPC, short: [lvpc]}
- group: infrastructure.cluster.x-k8s.io
  versions: [v1beta2]
  kinds:
    - {kind: CloudscaleCluster}
    - {kind: CloudscaleMachine}
    - {kind: CloudscaleMachineTemplate}
- group: kamaji.clastix.io
  versions: [v1alpha1]
  kinds:
    - {kind: DataStore, scope: Cluster}
    - {kind: TenantControlPlane, short: [tcp]}
- group: objectstorage.k8s.io
  versions: [v1alpha1]
  kinds:
    - {kind: Bucket, scope: Cluster}
    - {kind: BucketAccess, plural: bucketaccesses}
    - {kind: BucketAccessClass, plural: bucketaccessclasses, scope: Cluster, status: false}
    - {kind: BucketClaim}
    - {kind: BucketClass, plural: bucketclasses, scope: Cluster, status: false}
