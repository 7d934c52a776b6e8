apiVersion: v1
kind: Secret
metadata: { name: token }
stringData: { token: token-of-the-test-account }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleCluster
metadata:
  name: harbour
  annotations:
    slipway.dev/allowed-cidrs: '{"6443": ["127.0.0.0/15"]}'
    slipway.dev/stable-address: "true"
    slipway.dev/reverse-dns: api.example.com
spec: { region: rma, credentialsRef: { name: token } }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: CloudscaleMachineTemplate
metadata: { name: harbour }
spec: { template: { spec: { flavor: flex-4-2, image: ubuntu-24.04 } } }
