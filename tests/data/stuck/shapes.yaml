# Each shape is built in this order:
#   parts       from parts.yaml, with `changes` merged in; a change of null leaves the object out
#   objects     its own, written as in parts.yaml
#   deleted     in the background, or with "foreground"; "Namespace" is the shape's own
#   loops       gives deleting objects blocking owners, and then has them wait for their dependents
#   awaited     until Kubernetes has begun to delete these
#   patched     merge patches for its objects
#   afterwards  more objects
#   lastly      more parts
# `why TARGET` must then give exactly `blockers`, each as "CAUSE KIND NAME", in words that include all of `says`.

nothing-installed:
  parts: [linode-cluster, linode-extras]
  deleted: [Cluster/edge]
  target: cluster/edge
  blockers: [controller-absent Cluster edge]
  says: [Cluster API is not installed, "at $58 a month"]

provider-uninstalled:
  parts: [cluster-api, linode-cluster]
  deleted: &down-to-a-worker
    [Cluster/edge, MachineDeployment/edge-md, MachineSet/edge-md-a, Machine/edge-md-a-1, LinodeMachine/edge-md-a-1]
  target: cluster/edge
  blockers: [controller-absent LinodeMachine edge-md-a-1]
  says: [the Linode provider is not installed, "instance 7101, at $24 a month", slipway will delete its instance]

provider-with-an-expired-lease:
  parts: [cluster-api, linode-provider, linode-cluster]
  objects:
    Lease/3cfd31c3.cluster.x-k8s.io:
      spec: {holderIdentity: capl-1, leaseDurationSeconds: 15, renewTime: "2020-01-01T00:00:00.000000Z"}
  deleted: *down-to-a-worker
  target: cluster/edge
  blockers: [controller-unhealthy LinodeMachine edge-md-a-1]
  says: [expired]

all-in-hand:
  parts: [cluster-api, linode-provider, linode-cluster]
  deleted: *down-to-a-worker
  target: cluster/edge
  blockers: []
  says: [nothing blocks it, the Linode provider has it in hand]

cloud-refuses:
  parts: [cluster-api, linode-provider, linode-cluster]
  changes:
    LinodeMachine/edge-md-a-1: {status: {failureMessage: "[400] Linode has an active resource lock"}}
  deleted: *down-to-a-worker
  target: machinedeployment/edge-md
  blockers: [cloud-error LinodeMachine edge-md-a-1]
  says: [active resource lock]

cloud-refuses-in-an-event:
  parts: [linode-provider, linode-cluster]
  changes: &no-machines
    KubeadmControlPlane/edge-cp: null
    Machine/edge-cp-1: null
    KubeadmConfig/edge-cp-1: null
    LinodeMachine/edge-cp-1: null
    MachineDeployment/edge-md: null
    MachineSet/edge-md-a: null
    Machine/edge-md-a-1: null
    LinodeMachine/edge-md-a-1: null
  deleted: [LinodeVPC/edge]
  afterwards:
    Event/refusal:
      involvedObject: {kind: LinodeVPC, name: edge, namespace: "${namespace}"}
      type: Warning
      reason: DeleteVPCError
      message: "[400] the VPC has a database \e[2J attached"
  target: linodevpc/edge
  blockers: [cloud-error LinodeVPC edge]
  says: [DeleteVPCError, "database ^[[2J attached"]

vpc-with-machines:
  parts: [linode-provider, linode-cluster]
  changes:
    LinodeCluster/edge: {spec: {vpcRef: {name: edge}}}
  deleted: [LinodeVPC/edge]
  target: linodevpc/edge
  blockers: [in-use LinodeMachine edge-cp-1, in-use LinodeMachine edge-md-a-1]

token-deleted:
  parts: [cluster-api, linode-provider, linode-cluster]
  changes: {Secret/token: null}
  deleted: *down-to-a-worker
  target: cluster/edge
  blockers: [credentials-missing LinodeCluster edge]
  says: [token does not exist, "at $24 a month"]

token-without-its-key:
  parts: [linode-provider, linode-cluster]
  changes:
    <<: *no-machines
    Secret/token: {stringData: {apiToken: null, token: misplaced}}
  deleted: [LinodeFirewall/edge]
  target: linodefirewall/edge
  blockers: [credentials-missing LinodeFirewall edge]
  says: [has no key apiToken]

token-in-use:
  parts: [linode-provider, linode-cluster]
  changes: *no-machines
  deleted: [Secret/token]
  target: secret/token
  blockers: [in-use LinodeCluster edge, in-use LinodeFirewall edge, in-use LinodeVPC edge]

token-of-a-forced-user:
  parts: [linode-provider]
  objects:
    Secret/token: {finalizers: ["linodecluster.infrastructure.cluster.x-k8s.io/${namespace}.forced"]}
  deleted: [Secret/token]
  target: secret/token
  blockers: [controller-absent Secret token]

machine-forced-away:
  parts: [cluster-api, linode-provider, linode-cluster]
  changes:
    Machine/edge-md-a-1: {finalizers: null}
  deleted: [Machine/edge-md-a-1]
  awaited: [LinodeMachine/edge-md-a-1]
  target: linodemachine/edge-md-a-1
  blockers: [controller-absent LinodeMachine edge-md-a-1]
  says: [ignores it without its Machine]

moved:
  parts: [linode-cluster]
  changes:
    Cluster/edge: {spec: {paused: true}}
  deleted: [Cluster/edge]

moved-with-a-loose-firewall:
  parts: [linode-cluster]
  changes:
    Cluster/edge: {spec: {paused: true}}
    LinodeFirewall/edge: {owner: null}

paused-machine:
  parts: [cluster-api, linode-provider, linode-cluster]
  changes:
    LinodeMachine/edge-md-a-1: {annotations: {cluster.x-k8s.io/paused: ""}}
  deleted: *down-to-a-worker
  target: cluster/edge
  blockers: [paused LinodeMachine edge-md-a-1]

hook-and-eviction:
  parts: [cluster-api, linode-provider, linode-cluster]
  changes:
    LinodeCluster/edge: {status: {ready: true}}
    Machine/edge-cp-1:
      annotations: {pre-drain.delete.hook.machine.cluster.x-k8s.io/snapshot: backup-operator}
      status: {conditions: [{type: Deleting, status: "True", reason: WaitingForPreDrainHook}]}
    Machine/edge-md-a-1:
      status: {conditions: [{type: DrainingSucceeded, status: "False", message: Pod shop/till cannot be evicted}]}
  deleted: [Machine/edge-cp-1, Machine/edge-md-a-1]
  target: cluster/edge
  blockers: [hook-pending Machine edge-cp-1, drain-blocked Machine edge-md-a-1]
  says: [owned by backup-operator, Pod shop/till cannot be evicted]

cloudscale-with-nothing-installed:
  parts: [cloudscale-cluster]
  deleted: [Cluster/edge, Machine/edge-1, CloudscaleMachine/edge-1]
  target: cluster/edge
  blockers: [controller-absent CloudscaleMachine edge-1]

kamaji-crashing:
  parts: [crashing-kamaji, tenant]
  deleted: [TenantControlPlane/green]
  target: tcp/green
  blockers: [controller-unhealthy TenantControlPlane green]
  says: [renamed-by-helm has no ready replica, schema green_db and user green_user]

data-store-without-its-login:
  parts: [kamaji, tenant]
  changes: {Secret/etcd-login: null}
  deleted: [TenantControlPlane/green, Secret/green-datastore-config]
  target: secret/green-datastore-config
  blockers: [credentials-missing DataStore shared]

data-store-in-use:
  parts: [kamaji, tenant]
  deleted: [DataStore/shared]
  target: datastore/shared
  blockers: [in-use TenantControlPlane green]

data-store-paused:
  parts: [kamaji, tenant]
  changes:
    DataStore/shared: {annotations: {kamaji.clastix.io/paused: "no"}}
  deleted: [TenantControlPlane/green]
  target: tcp/green
  blockers: [paused DataStore shared]

claim-in-use:
  parts: [pods]
  objects:
    PersistentVolume/disk:
      finalizers: [kubernetes.io/pv-protection]
      spec:
        accessModes: [ReadWriteOnce]
        capacity: {storage: 1Gi}
        hostPath: {path: /data}
        claimRef: {name: data, namespace: "${namespace}"}
    PersistentVolumeClaim/data:
      finalizers: [kubernetes.io/pvc-protection]
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    Pod/reader:
      spec:
        nodeName: node-1
        containers: &containers [{name: main, image: main}]
        volumes: &volumes [{name: data, persistentVolumeClaim: {claimName: data}}]
    Pod/unscheduled: {spec: {containers: *containers, volumes: *volumes}}
  deleted: [PersistentVolume/disk, PersistentVolumeClaim/data]
  target: pv/disk
  blockers: [in-use Pod reader]

three-causes-three-levels-down:
  parts: [pods]
  objects:
    ConfigMap/top: {}
    Secret/middle: {blocks: ConfigMap/top}
    Pod/slow:
      blocks: Secret/middle
      spec: {nodeName: node-1, terminationGracePeriodSeconds: 86400, containers: *containers}
    ConfigMap/held: {blocks: Secret/middle, finalizers: [audit.example.com/export]}
    Service/public:
      blocks: Secret/middle
      finalizers: [service.kubernetes.io/load-balancer-cleanup]
      spec: {clusterIP: None}
    ConfigMap/not-awaited: {owner: Secret/middle, finalizers: [audit.example.com/export]}
  deleted: [ConfigMap/top foreground]
  awaited: [Pod/slow, ConfigMap/held, Service/public, ConfigMap/not-awaited]
  target: configmap/top
  blockers: [grace-period Pod slow, unknown-finalizer ConfigMap held, controller-absent Service public]

loop-of-three:
  objects:
    ConfigMap/a: &pinned {finalizers: [test.example.com/pin]}
    Secret/b: *pinned
    ConfigMap/c: *pinned
  deleted: [ConfigMap/a, Secret/b, ConfigMap/c]
  loops: {Secret/b: ConfigMap/a, ConfigMap/c: Secret/b, ConfigMap/a: ConfigMap/c}
  target: secret/b
  blockers: [ownership-cycle ConfigMap a, ownership-cycle Secret b, ownership-cycle ConfigMap c]

dead-webhook-on-a-finalizer:
  parts: [linode-cluster]
  changes: *no-machines
  objects:
    ConfigMap/bystander: {}
  deleted: [Cluster/edge]
  lastly: [dead-webhook]
  target: cluster/edge
  blockers: [controller-absent Cluster edge, webhook-unavailable ValidatingWebhookConfiguration policy]
  says: [Service kube-system/removed does not exist]

dead-webhook-at-a-url:
  objects:
    ConfigMap/held: {finalizers: [audit.example.com/export]}
  deleted: [ConfigMap/held]
  afterwards:
    MutatingWebhookConfiguration/injector:
      webhooks:
        - &injector
          name: inject.example.com
          admissionReviewVersions: [v1]
          sideEffects: None
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: "${namespace}"}}
          rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [UPDATE]}]
          clientConfig: {url: "https://127.0.0.1:1/"}
    ValidatingWebhookConfiguration/fails-open:
      webhooks: [{<<: *injector, failurePolicy: Ignore}]
    ValidatingWebhookConfiguration/looks-elsewhere:
      webhooks: [{<<: *injector, objectSelector: {matchLabels: {tier: other}}}]
  target: configmap/held
  blockers: [unknown-finalizer ConfigMap held, webhook-unavailable MutatingWebhookConfiguration injector]

namespace-with-a-cluster:
  parts: [linode-cluster]
  changes: *no-machines
  deleted: [Namespace]
  awaited: [Secret/token, Cluster/edge, LinodeCluster/edge, LinodeFirewall/edge, LinodeVPC/edge]

namespace-with-a-pod-and-a-dead-api:
  parts: [pods]
  objects:
    Pod/slow: {spec: {nodeName: node-1, terminationGracePeriodSeconds: 86400, containers: *containers}}
    APIService/v1.gone.example.com:
      spec: {group: gone.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1,
             service: {namespace: kube-system, name: removed}}
  deleted: [Pod/slow, Namespace]
  target: namespace
  blockers: [grace-period Pod slow, api-unavailable APIService v1.gone.example.com]

definition-with-instances:
  objects:
    CustomResourceDefinition/widgets.example.com:
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    Widget/one: {finalizers: [widgets.example.com/cleanup]}
    ConfigMap/part: {owner: Widget/one, finalizers: [audit.example.com/export]}
  deleted: [CustomResourceDefinition/widgets.example.com]
  awaited: [Widget/one]
  target: crd/widgets.example.com
  blockers: [unknown-finalizer Widget one]

unknown-finalizer:
  objects:
    Secret/part: {}
    ConfigMap/held: {finalizers: [audit.example.com/export, backup.example.com/snapshot], data: {copy: part}}
  deleted: [ConfigMap/held]
  target: configmap/held
  blockers: [unknown-finalizer ConfigMap held]
  says: [audit.example.com/export or backup.example.com/snapshot]

not-ready-for-want-of-a-provider:
  parts: [cluster-api, linode-cluster]
  changes:
    Cluster/edge: {status: {conditions: [{type: Available, status: "False"}]}}
    MachineDeployment/edge-md: {status: {conditions: [{type: Available, status: "True"}]}}
    KubeadmControlPlane/edge-cp: {status: {conditions: [{type: Available, status: "True"}]}}
    MachineSet/edge-md-a: &ready {status: {ready: true}}
    Machine/edge-cp-1: *ready
    Machine/edge-md-a-1: *ready
    LinodeMachine/edge-cp-1: *ready
    LinodeMachine/edge-md-a-1: *ready
    KubeadmConfig/edge-cp-1: *ready
  target: cluster/edge
  blockers: [controller-absent LinodeCluster edge]
  says: ["Not being deleted, and not ready"]

standing:
  parts: [linode-cluster, linode-extras]

no-machines-and-nothing-installed:
  parts: [linode-cluster]
  changes: *no-machines
  deleted: [Cluster/edge]

lost-token-and-nothing-installed:
  parts: [linode-cluster]
  changes: {Secret/token: null}
  deleted: [Cluster/edge]

# It is stored in an older version than the one that is read, and the server that would convert it is gone. It comes
# last, since nothing can clear it away.
dead-conversion-webhook:
  objects:
    CustomResourceDefinition/gadgets.example.org:
      spec:
        group: example.org
        scope: Namespaced
        names: {kind: Gadget, plural: gadgets}
        versions: [&v1 {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object}}}]
    Gadget/one: {finalizers: [gadgets.example.org/cleanup]}
  deleted: [Gadget/one]
  patched:
    CustomResourceDefinition/gadgets.example.org:
      spec:
        versions: [{name: v1, served: false, storage: false, schema: *any}, {<<: *v1, name: v2}]
        conversion:
          strategy: Webhook
          webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: kube-system, name: removed}}}
  target: gadget/one
  blockers: [webhook-unavailable CustomResourceDefinition gadgets.example.org]
  says: [It cannot be read]
