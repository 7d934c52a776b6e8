# Sets of objects that several shapes share. Each object is "Kind/name" and its fields, where:
#   finalizers, labels, annotations and namespace go into its metadata;
#   owner names an earlier object, and so does blocks, with blockOwnerDeletion;
#   cloud is made in the simulated cloud, and with `tagged` bears the object's UID.

# A cluster as upstream leaves it, with every Linode kind. One machine has a historic finalizer.
linode-cluster:
  Secret/token:
    finalizers:
      - linodecluster.infrastructure.cluster.x-k8s.io/${namespace}.edge
      - linodefirewall.infrastructure.cluster.x-k8s.io/${namespace}.edge
      - linodevpc.infrastructure.cluster.x-k8s.io/${namespace}.edge
    stringData: {apiToken: token-of-the-test-account}
  Cluster/edge:
    finalizers: [cluster.cluster.x-k8s.io]
    spec:
      controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: edge-cp}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: edge}
  LinodeCluster/edge:
    blocks: Cluster/edge
    labels: &edge {cluster.x-k8s.io/cluster-name: edge}
    finalizers: [linodecluster.infrastructure.cluster.x-k8s.io, edge-cp-1]
    spec: {region: us-ord, credentialsRef: &token {name: token}, network: {nodeBalancerID: 4101}}
    cloud: {path: /v4/nodebalancers, tagged: true, body: {id: 4101, label: edge, region: us-ord}}
  KubeadmControlPlane/edge-cp:
    blocks: Cluster/edge
    labels: *edge
    finalizers: [kubeadm.controlplane.cluster.x-k8s.io]
  Machine/edge-cp-1:
    blocks: KubeadmControlPlane/edge-cp
    labels: &control {cluster.x-k8s.io/cluster-name: edge, cluster.x-k8s.io/control-plane: ""}
    annotations: {pre-terminate.delete.hook.machine.cluster.x-k8s.io/kcp-cleanup: ""}
    finalizers: [machine.cluster.x-k8s.io]
    spec:
      clusterName: edge
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: edge-cp-1}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachine, name: edge-cp-1}
  KubeadmConfig/edge-cp-1: {blocks: Machine/edge-cp-1, labels: *control}
  LinodeMachine/edge-cp-1:
    blocks: Machine/edge-cp-1
    labels: *control
    finalizers: [infrastructure.cluster.x-k8s.io/v1alpha1]
    spec: {region: us-ord, type: g6-standard-2, providerID: "linode://7100"}
    cloud: {path: /v4/linode/instances, body: {id: 7100, label: edge-cp-1, tags: [edge]}}
  MachineDeployment/edge-md:
    owner: Cluster/edge
    labels: *edge
    finalizers: [cluster.x-k8s.io/machinedeployment]
    spec: {clusterName: edge}
  MachineSet/edge-md-a:
    blocks: MachineDeployment/edge-md
    labels: *edge
    finalizers: [cluster.x-k8s.io/machineset]
    spec: {clusterName: edge}
  Machine/edge-md-a-1:
    blocks: MachineSet/edge-md-a
    labels: *edge
    finalizers: [machine.cluster.x-k8s.io]
    spec:
      clusterName: edge
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachine, name: edge-md-a-1}
  LinodeMachine/edge-md-a-1:
    blocks: Machine/edge-md-a-1
    labels: *edge
    finalizers: [linodemachine.infrastructure.cluster.x-k8s.io]
    spec: {region: us-ord, type: g6-standard-2, providerID: "linode://7101"}
    cloud: {path: /v4/linode/instances, body: {id: 7101, label: edge-md-a-1, tags: [edge]}}
  LinodeFirewall/edge:
    owner: Cluster/edge
    finalizers: [linodefirewall.infrastructure.cluster.x-k8s.io]
    spec: {credentialsRef: *token, firewallID: 5101}
    cloud: {path: /v4/networking/firewalls, body: {id: 5101, label: edge}}
  LinodeVPC/edge:
    owner: Cluster/edge
    finalizers: [linodevpc.infrastructure.cluster.x-k8s.io]
    spec: {credentialsRef: *token, vpcID: 6101}
    cloud: {path: /v4/vpcs, body: {id: 6101, label: edge, region: us-ord}}

linode-extras:
  LinodePlacementGroup/edge:
    owner: Cluster/edge
    finalizers: [linodeplacementgroup.infrastructure.cluster.x-k8s.io]
    spec: {credentialsRef: *token, pgID: 8101}
    cloud: {path: /v4/placement/groups, body: {id: 8101, label: edge, region: us-ord}}
  LinodeObjectStorageKey/edge:
    owner: Cluster/edge
    finalizers: [linodeobjectstoragekey.infrastructure.cluster.x-k8s.io, edge-backups]
    spec: {credentialsRef: *token}
    status: {accessKeyRef: 9101}
    cloud: {path: /v4/object-storage/keys, body: {id: 9101, label: edge}}
  LinodeObjectStorageBucket/edge-backups:
    owner: Cluster/edge
    finalizers: [linodeobjectstoragebucket.infrastructure.cluster.x-k8s.io]
    spec: {credentialsRef: *token, region: us-ord, forceDeleteBucket: true, accessKeyRef: {name: edge}}
    status: {hostname: edge-backups.us-ord-1.example.com}
    cloud: {path: /v4/object-storage/buckets, body: {label: edge-backups, region: us-ord}}
  MachinePool/edge-pool:
    owner: Cluster/edge
    labels: *edge
    finalizers: [machinepool.cluster.x-k8s.io]
    spec: {clusterName: edge}

cloudscale-cluster:
  Secret/token: {stringData: {token: token-of-the-test-account}}
  Cluster/edge:
    finalizers: [cluster.cluster.x-k8s.io]
    spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudscaleCluster, name: edge}}
  CloudscaleCluster/edge:
    blocks: Cluster/edge
    labels: *edge
    finalizers: [cloudscalecluster.infrastructure.cluster.x-k8s.io]
    spec: {region: lpg, zone: lpg1, credentialsRef: *token}
    status: {loadBalancerID: 0a1b2c3d-0000-4000-8000-000000004101}
    cloud:
      path: /v1/load-balancers
      body: {uuid: 0a1b2c3d-0000-4000-8000-000000004101, name: edge-cp-lb, tags: {capcs-cluster-edge: owned}}
  Machine/edge-1:
    owner: Cluster/edge
    labels: *edge
    finalizers: [machine.cluster.x-k8s.io]
    spec:
      clusterName: edge
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: CloudscaleMachine, name: edge-1}
  CloudscaleMachine/edge-1:
    blocks: Machine/edge-1
    labels: *edge
    finalizers: [cloudscalemachine.infrastructure.cluster.x-k8s.io]
    spec: {providerID: "cloudscale://0a1b2c3d-0000-4000-8000-000000007101"}
    cloud:
      path: /v1/servers
      body: {uuid: 0a1b2c3d-0000-4000-8000-000000007101, name: edge-1, tags: {capcs-cluster-edge: owned}}

tenant:
  Secret/etcd-login: {stringData: {password: hunter2}}
  DataStore/shared:
    finalizers: [kamaji.clastix.io/TenantControlPlane]
    spec: {basicAuth: {password: {secretReference: {name: etcd-login, namespace: "${namespace}", keyPath: password}}}}
  TenantControlPlane/green:
    finalizers: [finalizer.kamaji.clastix.io, finalizer.kamaji.clastix.io/soot]
    spec: {dataStore: shared}
    status: {storage: {dataStoreName: shared, setup: {schema: green_db, user: green_user}}}
  Secret/green-datastore-config:
    blocks: TenantControlPlane/green
    finalizers: [finalizer.kamaji.clastix.io/datastore-secret]

pods:
  ServiceAccount/default: {}

# Nothing runs these Deployments, so the status that they are given holds.
cluster-api:
  Deployment/capi-controller-manager: &healthy
    namespace: kube-system
    spec: &manager
      selector: {matchLabels: {app: manager}}
      template: {metadata: {labels: {app: manager}}, spec: {containers: [{name: manager, image: manager}]}}
    status: {replicas: 1, readyReplicas: 1}
linode-provider:
  Deployment/capl-controller-manager: *healthy
kamaji:
  Deployment/kamaji: *healthy
crashing-kamaji:
  Deployment/renamed-by-helm: {namespace: kube-system, labels: {app.kubernetes.io/name: kamaji}, spec: *manager}

# It refuses every change and deletion of a ConfigMap or a Cluster in the namespace, as a dead manager's does.
dead-webhook:
  ValidatingWebhookConfiguration/policy:
    webhooks:
      - name: policy.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${namespace}"}}
        rules: [{apiGroups: ["*"], apiVersions: ["*"], resources: [configmaps, clusters], operations: [UPDATE, DELETE]}]
        clientConfig: {service: {namespace: kube-system, name: removed}}
