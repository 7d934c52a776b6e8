# The kinds that the local store holds. The first version of a group is the preferred one.
# A kind is namespaced and has a status subresource unless it says otherwise.
- group: ""
  versions: [v1]
  kinds:
    ConfigMap: { plural: configmaps, short: [cm], status: false }
    Event: { plural: events, short: [ev], status: false }
    Namespace: { plural: namespaces, short: [ns], namespaced: false }
    Node: { plural: nodes, short: ["no"], namespaced: false }
    Pod: { plural: pods, short: [po] }
    Secret: { plural: secrets, status: false }
    Service: { plural: services, short: [svc] }
    ServiceAccount: { plural: serviceaccounts, short: [sa], status: false }
- group: apiextensions.k8s.io
  versions: [v1]
  kinds:
    CustomResourceDefinition: { plural: customresourcedefinitions, short: [crd, crds], namespaced: false }
- group: apps
  versions: [v1]
  kinds:
    DaemonSet: { plural: daemonsets, short: [ds] }
    Deployment: { plural: deployments, short: [deploy] }
- group: coordination.k8s.io
  versions: [v1]
  kinds:
    Lease: { plural: leases, status: false }
- group: cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    Cluster: { plural: clusters, short: [cl] }
    Machine: { plural: machines, short: [ma] }
    MachineDeployment: { plural: machinedeployments, short: [md] }
    MachinePool: { plural: machinepools, short: [mp] }
    MachineSet: { plural: machinesets, short: [ms] }
- group: bootstrap.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    KubeadmConfig: { plural: kubeadmconfigs }
    KubeadmConfigTemplate: { plural: kubeadmconfigtemplates, status: false }
- group: controlplane.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    KubeadmControlPlane: { plural: kubeadmcontrolplanes, short: [kcp] }
- group: addons.cluster.x-k8s.io
  versions: [v1beta2, v1beta1]
  kinds:
    ClusterResourceSet: { plural: clusterresourcesets }
    ClusterResourceSetBinding: { plural: clusterresourcesetbindings, status: false }
- group: infrastructure.cluster.x-k8s.io
  versions: [v1alpha2]
  kinds:
    LinodeCluster: { plural: linodeclusters, short: [lc] }
    LinodeFirewall: { plural: linodefirewalls, short: [lfw] }
    LinodeMachine: { plural: linodemachines, short: [lm] }
    LinodeMachineTemplate: { plural: linodemachinetemplates, short: [lmt] }
    LinodeObjectStorageBucket: { plural: linodeobjectstoragebuckets, short: [lobj] }
    LinodeObjectStorageKey: { plural: linodeobjectstoragekeys, short: [lobjkey] }
    LinodePlacementGroup: { plural: linodeplacementgroups, short: [lpg] }
    LinodeVPC: { plural: linodevpcs, short: [lvpc] }
- group: infrastructure.cluster.x-k8s.io
  versions: [v1beta2]
  kinds:
    CloudscaleCluster: { plural: cloudscaleclusters }
    CloudscaleMachine: { plural: cloudscalemachines }
    CloudscaleMachineTemplate: { plural: cloudscalemachinetemplates }
- group: kamaji.clastix.io
  versions: [v1alpha1]
  kinds:
    DataStore: { plural: datastores, namespaced: false }
    TenantControlPlane: { plural: tenantcontrolplanes, short: [tcp] }
- group: objectstorage.k8s.io
  versions: [v1alpha1]
  kinds:
    Bucket: { plural: buckets, namespaced: false }
    BucketAccess: { plural: bucketaccesses }
    BucketAccessClass: { plural: bucketaccessclasses, namespaced: false, status: false }
    BucketClaim: { plural: bucketclaims }
    BucketClass: { plural: bucketclasses, namespaced: false, status: false }
