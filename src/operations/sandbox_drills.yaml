# Deletions to practise on, as they would stand some time after they stuck, and what they have in the simulated cloud.
# Each resource is made with the tags of `owner`, if it has one, and its id is then ${id.NAME}.
resources:
  - name: edge-balancer
    type: balancer
    owner: ${uid.edge-linode}
    body: {label: edge, region: us-ord}
  - name: edge-instance
    type: instance
    owner: ${uid.edge-instance}
    body: {label: edge-md-a-1, region: us-ord, type: g6-standard-2, tags: [edge]}
  - name: moved-balancer
    type: balancer
    owner: ${uid.moved-linode}
    body: {label: moved, region: us-ord}
  # Two orphans: one is certain, and one was made for a Service.
  - name: forced
    type: balancer
    owner: ${uid.forced}
    body: {label: staging, region: us-ord}
  - name: service
    type: balancer
    body: {label: ccm-5d1c09e7b2a4, region: us-ord, tags: [staging]}

objects:
  # The Secret with its token was deleted first.
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata:
      name: edge
      namespace: shop
      uid: ${uid.edge}
      deletionTimestamp: ${ago.41m}
      finalizers: [cluster.cluster.x-k8s.io]
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: edge}
      controlPlaneEndpoint: {host: "${address.edge-balancer}", port: 6443}
    status: {phase: Deleting}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
    kind: LinodeCluster
    metadata:
      name: edge
      namespace: shop
      uid: ${uid.edge-linode}
      labels: &in-edge {cluster.x-k8s.io/cluster-name: edge}
      finalizers: [linodecluster.infrastructure.cluster.x-k8s.io]
      ownerReferences: &of-edge [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: edge, uid: "${uid.edge}"}]
    spec:
      region: us-ord
      credentialsRef: {name: edge-token}
      controlPlaneEndpoint: {host: "${address.edge-balancer}", port: 6443}
      network: {loadBalancerType: NodeBalancer, nodeBalancerID: "${id.edge-balancer}"}
    status: {ready: true}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineDeployment
    metadata:
      name: edge-md
      namespace: shop
      uid: ${uid.edge-md}
      deletionTimestamp: ${ago.41m}
      labels: *in-edge
      finalizers: [cluster.x-k8s.io/machinedeployment]
      ownerReferences: *of-edge
    spec: {clusterName: edge, replicas: 1}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: MachineSet
    metadata:
      name: edge-md-a
      namespace: shop
      uid: ${uid.edge-set}
      deletionTimestamp: ${ago.41m}
      labels: *in-edge
      finalizers: [cluster.x-k8s.io/machineset]
      ownerReferences:
        - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: edge-md, uid: "${uid.edge-md}", controller: true}
    spec: {clusterName: edge, replicas: 1}
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Machine
    metadata:
      name: edge-md-a-1
      namespace: shop
      uid: ${uid.edge-machine}
      deletionTimestamp: ${ago.41m}
      labels: *in-edge
      finalizers: [machine.cluster.x-k8s.io]
      ownerReferences:
        - {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: edge-md-a, uid: "${uid.edge-set}", controller: true}
    spec:
      clusterName: edge
      providerID: linode://${id.edge-instance}
      bootstrap: {dataSecretName: edge-md-a-1}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachine, name: edge-md-a-1}
    status: {phase: Deleting}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
    kind: LinodeMachine
    metadata:
      name: edge-md-a-1
      namespace: shop
      uid: ${uid.edge-instance}
      deletionTimestamp: ${ago.41m}
      labels: *in-edge
      finalizers: [linodemachine.infrastructure.cluster.x-k8s.io]
      ownerReferences:
        - {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: edge-md-a-1, uid: "${uid.edge-machine}", controller: true}
    spec: {region: us-ord, type: g6-standard-2, providerID: "linode://${id.edge-instance}"}
    status: {ready: true, instanceState: running}

  # It was paused, as for a move, and then deleted.
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    metadata:
      name: moved
      namespace: shop
      uid: ${uid.moved}
      deletionTimestamp: ${ago.3h}
      finalizers: [cluster.cluster.x-k8s.io]
    spec:
      paused: true
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: moved}
      controlPlaneEndpoint: {host: "${address.moved-balancer}", port: 6443}
    status: {phase: Provisioned}
  - apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
    kind: LinodeCluster
    metadata:
      name: moved
      namespace: shop
      uid: ${uid.moved-linode}
      labels: {cluster.x-k8s.io/cluster-name: moved}
      finalizers: [linodecluster.infrastructure.cluster.x-k8s.io]
      ownerReferences: [{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, name: moved, uid: "${uid.moved}"}]
    spec:
      region: us-ord
      controlPlaneEndpoint: {host: "${address.moved-balancer}", port: 6443}
      network: {loadBalancerType: NodeBalancer, nodeBalancerID: "${id.moved-balancer}"}
    status: {ready: true}

  # A backup tool was uninstalled, and left its finalizer.
  - apiVersion: v1
    kind: Namespace
    metadata: {name: reports, uid: "${uid.reports}", deletionTimestamp: "${ago.50h}"}
    spec: {finalizers: [kubernetes]}
    status: {phase: Terminating}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: schedule
      namespace: reports
      uid: ${uid.schedule}
      deletionTimestamp: ${ago.50h}
      finalizers: [backup.example.com/snapshot]
