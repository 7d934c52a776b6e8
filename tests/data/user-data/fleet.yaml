# An observed cluster: a control plane with a key, two groups that share a template, and one with an Ignition Secret.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: { name: edge }
spec:
  controlPlaneRef: { apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: edge }
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: { name: edge, labels: { cluster.x-k8s.io/cluster-name: edge } }
spec:
  replicas: 3
  version: v1.34.0
  machineTemplate:
    spec:
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: small }
  kubeadmConfigSpec:
    files:
      - path: /etc/plain.key
        content: "-----BEGIN PRIVATE KEY-----\nbm90LWEtcmVhbC1rZXk\n-----END PRIVATE KEY-----\n"
      - path: /etc/encoded.key
        encoding: base64
        content: LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0tCmJtOTBMV0V0Y21WaGJDMXJaWGsKLS0tLS1FTkQgUFJJVkFURSBLRVktLS0tLQo=
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: { name: nodes }
spec: { template: { spec: { preKubeadmCommands: [echo one] } } }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: { name: workers }
spec:
  clusterName: edge
  replicas: 3
  selector: { matchLabels: { group: workers } }
  template:
    spec:
      clusterName: edge
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: nodes }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: small }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: { name: batch }
spec:
  clusterName: edge
  replicas: 10
  rollout: { strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25% } } }
  selector: { matchLabels: { group: batch } }
  template:
    spec:
      clusterName: edge
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: nodes }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: small }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: { name: flat }
spec:
  clusterName: edge
  replicas: 1
  selector: { matchLabels: { group: flat } }
  template:
    spec:
      clusterName: edge
      bootstrap: { dataSecretName: flat }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: small }
---
apiVersion: v1
kind: Secret
metadata: { name: flat }
stringData:
  format: ignition
  value: |
    {"ignition": {"version": "3.2.0"},
     "storage": {"files": [{"path": "/etc/motd", "mode": 420, "contents": {"source": "data:;base64,aGVsbG8gdGhlcmU="}}]}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: workers-a-1
  ownerReferences: [{ apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineSet, name: workers-a, uid: "1", controller: true }]
spec:
  clusterName: edge
  bootstrap: { dataSecretName: workers-a-1 }
  infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachine, name: workers-a-1 }
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  name: workers-a
  ownerReferences: [{ apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: workers, uid: "1", controller: true }]
spec:
  clusterName: edge
  selector: { matchLabels: { group: workers } }
  template:
    spec:
      clusterName: edge
      bootstrap:
        configRef: { apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: nodes }
      infrastructureRef: { apiGroup: infrastructure.cluster.x-k8s.io, kind: LinodeMachineTemplate, name: small }
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata:
  name: workers-a-1
  ownerReferences: [{ apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine, name: workers-a-1, uid: "1", controller: true }]
spec: { preKubeadmCommands: [echo one] }
---
apiVersion: v1
kind: Secret
metadata:
  name: workers-a-1
  ownerReferences: [{ apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig, name: workers-a-1, uid: "1", controller: true }]
stringData: { value: "#cloud-config\nhostname: made\n" }
