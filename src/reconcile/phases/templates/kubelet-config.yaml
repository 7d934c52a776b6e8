# Every kubelet's settings. The zeros mean "the default"; kubeadm stores them too, so what it made needs no change.
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: kubelet-config
    namespace: kube-system
    annotations: { kubeadm.kubernetes.io/component-config.hash: "" }
  data:
    kubelet:
      apiVersion: kubelet.config.k8s.io/v1beta1
      authentication:
        anonymous: { enabled: false }
        webhook: { cacheTTL: 0s, enabled: true }
        x509: { clientCAFile: /etc/kubernetes/pki/ca.crt }
      authorization:
        mode: Webhook
        webhook: { cacheAuthorizedTTL: 0s, cacheUnauthorizedTTL: 0s }
      cgroupDriver: "${cgroupDriver}"
      clusterDNS: "${dnsAddresses}"
      clusterDomain: "${domain}"
      containerRuntimeEndpoint: ""
      cpuManagerReconcilePeriod: 0s
      crashLoopBackOff: "${release.crashLoopBackOff?}"
      evictionPressureTransitionPeriod: 0s
      fileCheckFrequency: 0s
      healthzBindAddress: 127.0.0.1
      healthzPort: 10248
      httpCheckFrequency: 0s
      imageMaximumGCAge: 0s
      imageMinimumGCAge: 0s
      kind: KubeletConfiguration
      logging:
        flushFrequency: 0
        options: { json: { infoBufferSize: "0" }, text: { infoBufferSize: "0" } }
        verbosity: 0
      memorySwap: {}
      nodeStatusReportFrequency: 0s
      nodeStatusUpdateFrequency: 0s
      rotateCertificates: true
      runtimeRequestTimeout: 0s
      shutdownGracePeriod: 0s
      shutdownGracePeriodCriticalPods: 0s
      staticPodPath: /etc/kubernetes/manifests
      streamingConnectionIdleTimeout: 0s
      syncFrequency: 0s
      volumeStatsAggPeriod: 0s
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: { name: "kubeadm:kubelet-config", namespace: kube-system }
  rules: [{ apiGroups: [""], resources: [configmaps], resourceNames: [kubelet-config], verbs: [get] }]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: { name: "kubeadm:kubelet-config", namespace: kube-system }
  roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kubeadm:kubelet-config" }
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes" }
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
