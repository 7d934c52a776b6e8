apiVersion: v1
kind: Secret
metadata: { name: "${name}", namespace: kube-system }
type: bootstrap.kubernetes.io/token
data:
  token-id: "${id}"
  token-secret: "${secret}"
  expiration: "${expiration}"
  description: "${description}"
  usage-bootstrap-authentication: "${yes}"
  usage-bootstrap-signing: "${yes}"
  auth-extra-groups: "${groups}"
