# Answers for a first cluster on Linode. The token comes from LINODE_TOKEN or linode-cli's settings.
#   slipway init --answers examples/answers.yaml --dry-run -o yaml    the plan, its cost and the manifests
#   slipway --sandbox init --answers examples/answers.yaml            build it in the simulated cloud
#   slipway init --answers examples/answers.yaml                      build it, and pay for it
# Only cloud and name are required.
cloud: linode # or cloudscale, or sandbox
name: harbour
region: us-ord
controlPlanes: 1 # 3 for real work
controlPlaneSize: g6-standard-2
workers: 2
workerSize: g6-standard-2
version: v1.34.3
sshKey: none # or a public key, or its file: ~/.ssh/id_ed25519.pub
allow: everyone # or CIDRs that include this machine's public address: [203.0.113.0/24]
addons: [flannel, kube-proxy]
# kubeconfig: ~/.kube/harbour.kubeconfig
