# What a cluster's Linode machines are put behind, unless they name a firewall of their own. The private network is
# shared with other customers, so machines admit each other by address: slipway keeps those in the "peers" rules, and
# leaves every other rule to the operator.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha2
kind: LinodeFirewall
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: { cluster.x-k8s.io/cluster-name: "${cluster}", slipway.dev/managed: "true" }
  ownerReferences: ["${owner}"]
spec:
  enabled: true
  credentialsRef: "${credentials?}"
  inboundPolicy: DROP
  outboundPolicy: ACCEPT
  inboundRules:
    - { label: balancers, action: ACCEPT, protocol: TCP, addresses: { ipv4: [192.168.255.0/24] } }
    - { label: ssh, action: ACCEPT, protocol: TCP, ports: "22", addresses: { ipv4: [0.0.0.0/0], ipv6: ["::/0"] } }
    - { label: icmp, action: ACCEPT, protocol: ICMP, addresses: { ipv4: [0.0.0.0/0], ipv6: ["::/0"] } }
