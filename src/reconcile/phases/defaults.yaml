# What kubeadm fills in before it uploads a ClusterConfiguration.
kubeadm:
  apiServer: {}
  apiVersion: kubeadm.k8s.io/v1beta4
  caCertificateValidityPeriod: 87600h0m0s
  certificateValidityPeriod: 8760h0m0s
  certificatesDir: /etc/kubernetes/pki
  clusterName: kubernetes
  controllerManager: {}
  dns: {}
  encryptionAlgorithm: RSA-2048
  etcd: { local: { dataDir: /var/lib/etcd } }
  imageRepository: registry.k8s.io
  kind: ClusterConfiguration
  networking: { dnsDomain: cluster.local, serviceSubnet: 10.96.0.0/12 }
  proxy: {}
  scheduler: {}

# What Kamaji's schema fills in, since the local store has none.
kamaji:
  addons:
    konnectivity:
      agent:
        hostNetwork: false
        image: registry.k8s.io/kas-network-proxy/proxy-agent
        mode: DaemonSet
        tolerations: [{ key: CriticalAddonsOnly, operator: Exists }]
      server: { port: 8132 }
  kubernetes: { kubelet: { cgroupfs: systemd } }
  networkProfile: { clusterDomain: cluster.local, podCidr: 10.244.0.0/16, port: 6443, serviceCidr: 10.96.0.0/16 }
