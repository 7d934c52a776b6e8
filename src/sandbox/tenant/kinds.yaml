# What a simulated cluster serves, beside the kinds of its CRDs. A kind is namespaced unless it says otherwise.
v1:
  ConfigMap: { plural: configmaps, shortNames: [cm] }
  Endpoints: { plural: endpoints, shortNames: [ep] }
  Event: { plural: events, shortNames: [ev] }
  Namespace: { plural: namespaces, shortNames: [ns], namespaced: false, status: true }
  Node: { plural: nodes, shortNames: ["no"], namespaced: false, status: true }
  PersistentVolume: { plural: persistentvolumes, shortNames: [pv], namespaced: false, status: true }
  PersistentVolumeClaim: { plural: persistentvolumeclaims, shortNames: [pvc], status: true }
  Pod: { plural: pods, shortNames: [po], status: true }
  Secret: { plural: secrets }
  Service: { plural: services, shortNames: [svc], status: true }
  ServiceAccount: { plural: serviceaccounts, shortNames: [sa] }
apps/v1:
  DaemonSet: { plural: daemonsets, shortNames: [ds], status: true }
  Deployment: { plural: deployments, shortNames: [deploy], status: true }
apiextensions.k8s.io/v1:
  CustomResourceDefinition: { plural: customresourcedefinitions, shortNames: [crd], namespaced: false, status: true }
coordination.k8s.io/v1:
  Lease: { plural: leases }
networking.k8s.io/v1:
  NetworkPolicy: { plural: networkpolicies, shortNames: [netpol] }
policy/v1:
  PodDisruptionBudget: { plural: poddisruptionbudgets, shortNames: [pdb], status: true }
rbac.authorization.k8s.io/v1:
  ClusterRole: { plural: clusterroles, namespaced: false }
  ClusterRoleBinding: { plural: clusterrolebindings, namespaced: false }
  Role: { plural: roles }
  RoleBinding: { plural: rolebindings }
scheduling.k8s.io/v1:
  PriorityClass: { plural: priorityclasses, shortNames: [pc], namespaced: false }
storage.k8s.io/v1:
  CSIDriver: { plural: csidrivers, namespaced: false }
  StorageClass: { plural: storageclasses, shortNames: [sc], namespaced: false }
