apiVersion: v1
kind: Secret
metadata: { name: token }
stringData: { apiToken: token-of-the-test-account }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeCluster
metadata:
  name: harbour
  annotations:
    slipway.dev/allowed-cidrs: '{"6443": ["127.0.0.0/15"]}'
    slipway.dev/stable-address: "true"
    slipway.dev/reverse-dns: api.example.com
spec: { region: us-ord, credentialsRef: { name: token } }
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeMachineTemplate
metadata: { name: harbour }
spec: { template: { spec: { region: us-ord, type: g6-standard-2, image: linode/ubuntu24.04 } } }
