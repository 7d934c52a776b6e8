# Controllers, and the finalizers that each one removes. The same list may stand in config.yaml: an entry there with
# a known id changes that controller, and its finalizers are tried first. docs/stuck.md explains each field.
controllers:
  - id: kubernetes
    title: Kubernetes
    lease: kube-controller-manager
    builtIn: true
    finalizers:
      - name: foregroundDeletion
        waits: [{ rule: dependents }]
        leaves: its dependents to be collected afterwards
      - name: orphan
        leaves: dependents that still name it as their owner, and are then collected
      - name: kubernetes
        kind: Namespace
        waits: [{ rule: contents }]
        leaves: its contents in etcd, where they cannot be changed and return if the name is used again
      - name: customresourcecleanup.apiextensions.k8s.io
        kind: CustomResourceDefinition.apiextensions.k8s.io
        waits: [{ rule: instances }]
        leaves: its objects in etcd, out of reach until the definition is installed again
      - name: kubernetes.io/pvc-protection
        waits: [{ rule: claim-users }]
        leaves: a Pod whose volume may be deleted under it
      - name: kubernetes.io/pv-protection
        waits: [{ rule: volume-claim }]
        leaves: a claim with no volume
      - name: batch.kubernetes.io/job-tracking
        leaves: a Job that miscounts its Pods

  - id: cloud-controller
    title: the cloud controller
    deployment: cloud-controller-manager
    lease: cloud-controller-manager
    label: app in (ccm-linode, cloud-controller-manager)
    finalizers:
      - name: service.kubernetes.io/load-balancer-cleanup
        cloud: true
        owes: delete the Service's load balancer
        leaves: the load balancer, billed

  - id: cluster-api
    title: Cluster API
    deployment: capi-controller-manager
    lease: controller-leader-election-capi
    label: cluster.x-k8s.io/provider=cluster-api
    kinds:
      - Cluster.cluster.x-k8s.io
      - Machine.cluster.x-k8s.io
      - MachineDeployment.cluster.x-k8s.io
      - MachinePool.cluster.x-k8s.io
      - MachineSet.cluster.x-k8s.io
      - ClusterResourceSet.addons.cluster.x-k8s.io
    finalizers:
      - name: cluster.cluster.x-k8s.io
        kind: Cluster.cluster.x-k8s.io
        waits:
          - { members: MachineDeployment.cluster.x-k8s.io }
          - { members: MachinePool.cluster.x-k8s.io }
          - { members: MachineSet.cluster.x-k8s.io }
          - { members: Machine.cluster.x-k8s.io, labels: "!cluster.x-k8s.io/control-plane" }
          - { reference: spec.controlPlaneRef, stage: 1 }
          - { members: Machine.cluster.x-k8s.io, labels: cluster.x-k8s.io/control-plane, stage: 1 }
          - { reference: spec.infrastructureRef, stage: 2 }
          - { members: LinodeFirewall.infrastructure.cluster.x-k8s.io, labels: slipway.dev/managed=true, stage: 3 }
        owes: delete its workers, its control plane and its infrastructure, in turn
        leaves: children that are collected in no order, and then stick for want of their Cluster
      - name: cluster.x-k8s.io/machinedeployment
        kind: MachineDeployment.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        waits: [{ owned: MachineSet.cluster.x-k8s.io }]
        owes: delete its MachineSets
      - name: cluster.x-k8s.io/machineset
        kind: MachineSet.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        waits: [{ owned: Machine.cluster.x-k8s.io }]
        owes: delete its Machines
      - name: machine*.topology.cluster.x-k8s.io
        harmless: true
        owes: delete the templates that nothing else uses
        leaves: unused templates
      - name: machine.cluster.x-k8s.io
        kind: Machine.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        waits:
          - { reference: spec.infrastructureRef }
          - { reference: spec.bootstrap.configRef, stage: 1 }
        owes: drain its Node, then delete its instance, its bootstrap data and the Node
        leaves: a stale Node and etcd member, and an instance that its provider then ignores
      - name: machinepool.cluster.x-k8s.io
        kind: MachinePool.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        waits:
          - { reference: spec.template.spec.infrastructureRef }
          - { reference: spec.template.spec.bootstrap.configRef }
        owes: delete the pool's infrastructure and bootstrap objects
        leaves: the pool's objects
      - name: addons.cluster.x-k8s.io
        owes: take itself out of each cluster's binding
        leaves: stale entries in ClusterResourceSetBindings

  - id: kubeadm-bootstrap
    title: the kubeadm bootstrap provider
    deployment: capi-kubeadm-bootstrap-controller-manager
    lease: kubeadm-bootstrap-manager-leader-election-capi
    label: cluster.x-k8s.io/provider=bootstrap-kubeadm
    kinds: [KubeadmConfig.bootstrap.cluster.x-k8s.io]

  - id: kubeadm-control-plane
    title: the kubeadm control plane provider
    deployment: capi-kubeadm-control-plane-controller-manager
    lease: kubeadm-control-plane-manager-leader-election-capi
    label: cluster.x-k8s.io/provider=control-plane-kubeadm
    kinds: [KubeadmControlPlane.controlplane.cluster.x-k8s.io]
    finalizers:
      - name: kubeadm.controlplane.cluster.x-k8s.io
        kind: KubeadmControlPlane.controlplane.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        waits:
          - { rule: workers }
          - { owned: Machine.cluster.x-k8s.io, stage: 1 }
        owes: lift its hook from each control-plane Machine, and delete them
        leaves: Machines that wait on its hook for ever

  - id: linode
    title: the Linode provider
    deployment: capl-controller-manager
    lease: 3cfd31c3.cluster.x-k8s.io
    label: cluster.x-k8s.io/provider in (infrastructure-linode, infrastructure-linode-linode)
    kinds:
      - LinodeCluster.infrastructure.cluster.x-k8s.io
      - LinodeFirewall.infrastructure.cluster.x-k8s.io
      - LinodeMachine.infrastructure.cluster.x-k8s.io
      - LinodeObjectStorageBucket.infrastructure.cluster.x-k8s.io
      - LinodeObjectStorageKey.infrastructure.cluster.x-k8s.io
      - LinodePlacementGroup.infrastructure.cluster.x-k8s.io
      - LinodeVPC.infrastructure.cluster.x-k8s.io
    finalizers:
      - name: linodecluster.infrastructure.cluster.x-k8s.io
        formerly: &before-v0-4 infrastructure.cluster.x-k8s.io/v1alpha?
        kind: LinodeCluster.infrastructure.cluster.x-k8s.io
        needs: Cluster.cluster.x-k8s.io
        token: apiToken
        waits:
          - members: LinodeMachine.infrastructure.cluster.x-k8s.io
            labels: cluster.x-k8s.io/control-plane
            user: true
        owes: delete its NodeBalancer
        leaves: its load balancer or DNS records, with no record of them
      - name: linodemachine.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodeMachine.infrastructure.cluster.x-k8s.io
        needs: Machine.cluster.x-k8s.io
        token: apiToken
        owes: delete its instance
        leaves: the instance running, with no record of it
      - name: linodefirewall.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodeFirewall.infrastructure.cluster.x-k8s.io
        token: apiToken
        owes: delete its firewall
        leaves: the firewall, and its label taken
      - name: linodevpc.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodeVPC.infrastructure.cluster.x-k8s.io
        token: apiToken
        waits: [{ rule: vpc-users }]
        owes: delete its VPC
        leaves: the VPC, and its label taken
      - name: linodeplacementgroup.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodePlacementGroup.infrastructure.cluster.x-k8s.io
        token: apiToken
        waits: [{ users: LinodeMachine.infrastructure.cluster.x-k8s.io, by: spec.placementGroupRef.name }]
        owes: delete its placement group
        leaves: the placement group
      - name: linodeobjectstoragekey.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodeObjectStorageKey.infrastructure.cluster.x-k8s.io
        token: apiToken
        owes: revoke its key
        leaves: a storage key that still works
      - name: linodeobjectstoragebucket.infrastructure.cluster.x-k8s.io
        formerly: *before-v0-4
        kind: LinodeObjectStorageBucket.infrastructure.cluster.x-k8s.io
        token: apiToken
        owes: delete its bucket, if forceDeleteBucket is set
        leaves: the bucket and its data, billed
      - name: linode*.infrastructure.cluster.x-k8s.io/*
        kind: Secret
        marker: true
        waits: [{ rule: secret-user }]
        leaves: its user unable to clean up
      # Two finalizers are nothing but another object's name.
      - name: OBJECT-NAME
        kind: LinodeCluster.infrastructure.cluster.x-k8s.io
        marker: true
        waits: [{ namesake: LinodeMachine.infrastructure.cluster.x-k8s.io }]
      - name: OBJECT-NAME
        kind: LinodeObjectStorageKey.infrastructure.cluster.x-k8s.io
        marker: true
        waits: [{ namesake: LinodeObjectStorageBucket.infrastructure.cluster.x-k8s.io }]
        leaves: a bucket that cannot be emptied

  - id: cloudscale
    title: the cloudscale provider
    deployment: capcs-controller-manager
    label: cluster.x-k8s.io/provider in (infrastructure-cloudscale, infrastructure-cloudscale-ch-cloudscale)
    kinds:
      - CloudscaleCluster.infrastructure.cluster.x-k8s.io
      - CloudscaleMachine.infrastructure.cluster.x-k8s.io
    finalizers:
      - name: cloudscalecluster.infrastructure.cluster.x-k8s.io
        kind: CloudscaleCluster.infrastructure.cluster.x-k8s.io
        token: token
        owes: delete its load balancer, floating IP and networks
        leaves: its load balancer and floating IP, with no record of them
      - name: cloudscalemachine.infrastructure.cluster.x-k8s.io
        kind: CloudscaleMachine.infrastructure.cluster.x-k8s.io
        token: token
        owes: delete its server
        leaves: the server running, with no record of it
      - name: cloudscale*.infrastructure.cluster.x-k8s.io/*
        kind: Secret
        marker: true
        waits: [{ rule: secret-user }]
        leaves: its user unable to clean up

  - id: kamaji
    title: Kamaji
    deployment: kamaji
    lease: kamaji.clastix.io
    label: app.kubernetes.io/name=kamaji
    kinds: [TenantControlPlane.kamaji.clastix.io, DataStore.kamaji.clastix.io]
    finalizers:
      - name: finalizer.kamaji.clastix.io
        kind: TenantControlPlane.kamaji.clastix.io
        cloud: true
        owes: drop the tenant's schema and user from its DataStore
        leaves: all the tenant's data, its Secrets too, and a working login in the DataStore
      - name: finalizer.kamaji.clastix.io/soot
        harmless: true
      - name: finalizer.kamaji.clastix.io/datastore-secret
        marker: true
        waits: [{ owner: TenantControlPlane.kamaji.clastix.io }]
        leaves: a tenant that cannot be removed from its DataStore
      - name: kamaji.clastix.io/TenantControlPlane
        harmless: true
        waits: [{ rule: tenants }]
        leaves: tenants that can neither be reconciled nor deleted

  - id: cosi
    title: the COSI controller
    deployment: container-object-storage-controller
    lease: leader-lock-cosi-controller-manager
    label: app.kubernetes.io/name=container-object-storage-interface-controller
    kinds:
      - Bucket.objectstorage.k8s.io
      - BucketAccess.objectstorage.k8s.io
      - BucketClaim.objectstorage.k8s.io
    finalizers:
      # The driver takes this one off, but only after the controller has deleted the Bucket.
      - name: cosi.objectstorage.k8s.io/bucketclaim-protection
        kind: BucketClaim.objectstorage.k8s.io
        marker: true
        waits: [{ rule: claim-accesses }, { rule: claim-bucket, stage: 1 }]
        owes: delete its accesses and its Bucket
        leaves: the Bucket and its data
      - name: objectstorage.k8s.io/protection
        kind: BucketClaim.objectstorage.k8s.io
        waits:
          - { users: BucketAccess.objectstorage.k8s.io, by: "spec.bucketClaims[].bucketClaimName" }
          - { named: Bucket.objectstorage.k8s.io, by: status.boundBucketName, stage: 1 }
        owes: delete its Bucket
        leaves: the Bucket and its data
      - name: cosi.objectstorage.k8s.io/bucketrequest-protection
        marker: true
        waits: [{ named: Bucket.objectstorage.k8s.io, by: status.bucketName }]
        owes: delete its Bucket
        leaves: the Bucket and its data
      - name: cosi.objectstorage.k8s.io/bucketaccessrequest-protection
        marker: true
        waits: [{ named: BucketAccess.objectstorage.k8s.io, by: status.bucketAccessName }]
        owes: delete its BucketAccess
        leaves: a storage key that still works

  - id: cosi-driver
    title: the COSI driver
    perDriver: true
    finalizers:
      - name: cosi.objectstorage.k8s.io/bucket-protection
        kind: Bucket.objectstorage.k8s.io
        formerly: cosi.objectstorage.k8s.io/bucketaccess-bucket-protection
        cloud: true
        waits: [{ rule: bucket-users }]
        owes: delete the bucket, unless its policy is Retain
        leaves: the bucket and its data, billed
      - name: cosi.objectstorage.k8s.io/bucketaccess-protection
        kind: BucketAccess.objectstorage.k8s.io
        cloud: true
        owes: revoke its key and delete its Secret
        leaves: a storage key that still works
      - name: cosi.objectstorage.k8s.io/secret-protection
        marker: true
        waits: [{ users: BucketAccess.objectstorage.k8s.io, by: spec.credentialsSecretName }]
      - name: bucket.objectstorage.k8s.io/*
        kind: Secret
        marker: true
        waits: [{ rule: secret-user }]
        leaves: a Bucket that cannot be deleted, and keys that cannot be revoked
      - name: objectstorage.k8s.io/protection
        kind: Secret
        marker: true
        waits: [{ owner: BucketAccess.objectstorage.k8s.io }]
      - name: objectstorage.k8s.io/protection
        cloud: true
        owes: delete the bucket, or revoke the access
        leaves: the bucket and its data, or a storage key that still works
