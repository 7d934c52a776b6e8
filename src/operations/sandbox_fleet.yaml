# The fleet that a new sandbox opens on. The real core builds it in the simulated cloud.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: core, namespace: payments}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.244.0.0/16]}}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: core}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: core-cp}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata: {name: core, namespace: payments}
spec:
  region: us-ord
  network: {loadBalancerType: NodeBalancer}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata: {name: core, namespace: payments, labels: {cluster.x-k8s.io/cluster-name: core}}
spec: {template: {spec: {region: us-ord, type: g6-standard-2, image: linode/ubuntu24.04}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: core-cp, namespace: payments, labels: {cluster.x-k8s.io/cluster-name: core}}
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: core}}
  kubeadmConfigSpec:
    files: [{path: /etc/motd, content: "A control-plane machine of core.\n"}]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: core-md, namespace: payments, labels: {cluster.x-k8s.io/cluster-name: core}}
spec:
  template:
    spec:
      files: [{path: /etc/motd, content: "A worker of core.\n"}]
      preKubeadmCommands: [sysctl -w vm.max_map_count=262144]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: core-md, namespace: payments}
spec:
  clusterName: core
  replicas: 2
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: core-md}}
  template:
    spec:
      clusterName: core
      version: v1.34.3
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: core-md}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: core}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: quay, namespace: shop}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.244.0.0/16]}}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeCluster, name: quay}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: quay-cp}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata: {name: quay, namespace: shop}
spec:
  region: us-ord
  network:
    loadBalancerType: NodeBalancer
    additionalPorts: [{port: 8132}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata: {name: quay, namespace: shop, labels: {cluster.x-k8s.io/cluster-name: quay}}
spec: {template: {spec: {region: us-ord, type: g6-standard-4, image: linode/debian12}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: quay-cp, namespace: shop, labels: {cluster.x-k8s.io/cluster-name: quay}}
spec:
  replicas: 1
  version: v1.33.4
  machineTemplate:
    spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: quay}}
  kubeadmConfigSpec:
    initConfiguration: {nodeRegistration: {taints: []}}
    joinConfiguration: {nodeRegistration: {taints: []}}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClass
metadata: {name: kept}
driverName: objectstorage.cosi.linode.com
deletionPolicy: Retain
parameters: {cosi.linode.com/v1/region: us-ord}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClass
metadata: {name: scratch}
driverName: objectstorage.cosi.linode.com
deletionPolicy: Delete
parameters: {cosi.linode.com/v1/region: us-ord}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccessClass
metadata: {name: read-write}
driverName: objectstorage.cosi.linode.com
authenticationType: Key
parameters: {cosi.linode.com/v1/permissions: read_write}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClaim
metadata: {name: ledger, namespace: payments}
spec: {bucketClassName: kept, protocols: [S3]}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccess
metadata: {name: backups, namespace: payments}
spec: {bucketClaimName: ledger, bucketAccessClassName: read-write, credentialsSecretName: ledger-bucket}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketClaim
metadata: {name: thumbnails, namespace: shop}
spec: {bucketClassName: scratch, protocols: [S3]}
---
apiVersion: objectstorage.k8s.io/v1alpha1
kind: BucketAccess
metadata: {name: resizer, namespace: shop}
spec: {bucketClaimName: thumbnails, bucketAccessClassName: read-write, credentialsSecretName: thumbnails-bucket}
