# The zeros in config.conf mean "the default"; kubeadm stores them too, so what it made needs no change.
- apiVersion: v1
  kind: ServiceAccount
  metadata: { name: kube-proxy, namespace: kube-system }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "kubeadm:node-proxier" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:node-proxier
  subjects:
    - { kind: ServiceAccount, name: kube-proxy, namespace: kube-system }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: { name: "kube-proxy", namespace: kube-system }
  rules: [{ apiGroups: [""], resources: [configmaps], resourceNames: [kube-proxy], verbs: [get] }]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: { name: "kube-proxy", namespace: kube-system }
  roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kube-proxy" }
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers:kubeadm:default-node-token" }
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: kube-proxy
    namespace: kube-system
    labels: { app: kube-proxy }
    annotations: { kubeadm.kubernetes.io/component-config.hash: "" }
  data:
    config.conf:
      apiVersion: kubeproxy.config.k8s.io/v1alpha1
      bindAddress: "${anyAddress}"
      bindAddressHardFail: false
      clientConnection:
        { acceptContentTypes: "", burst: 0, contentType: "", kubeconfig: /var/lib/kube-proxy/kubeconfig.conf, qps: 0 }
      clusterCIDR: "${pods}"
      configSyncPeriod: 0s
      conntrack:
        maxPerCore: null
        min: null
        tcpBeLiberal: false
        tcpCloseWaitTimeout: null
        tcpEstablishedTimeout: null
        udpStreamTimeout: 0s
        udpTimeout: 0s
      detectLocal: { bridgeInterface: "", interfaceNamePrefix: "" }
      detectLocalMode: ""
      enableProfiling: false
      healthzBindAddress: ""
      hostnameOverride: ""
      iptables: { localhostNodePorts: null, masqueradeAll: false, masqueradeBit: null, minSyncPeriod: 0s, syncPeriod: 0s }
      ipvs:
        excludeCIDRs: null
        minSyncPeriod: 0s
        scheduler: ""
        strictARP: false
        syncPeriod: 0s
        tcpFinTimeout: 0s
        tcpTimeout: 0s
        udpTimeout: 0s
      kind: KubeProxyConfiguration
      logging:
        flushFrequency: 0
        options: { json: { infoBufferSize: "0" }, text: { infoBufferSize: "0" } }
        verbosity: 0
      metricsBindAddress: ""
      mode: ""
      nftables: { masqueradeAll: false, masqueradeBit: null, minSyncPeriod: 0s, syncPeriod: 0s }
      nodePortAddresses: null
      oomScoreAdj: null
      portRange: ""
      showHiddenMetricsForVersion: ""
      winkernel: { enableDSR: false, forwardHealthCheckVip: false, networkName: "", rootHnsEndpointName: "", sourceVip: "" }
    kubeconfig.conf:
      apiVersion: v1
      kind: Config
      clusters:
        - cluster:
            certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
            server: "https://${endpoint}"
          name: default
      contexts:
        - context: { cluster: default, namespace: default, user: default }
          name: default
      current-context: default
      users:
        - name: default
          user: { tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token }
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: { name: kube-proxy, namespace: kube-system, labels: { k8s-app: kube-proxy } }
  spec:
    updateStrategy: { type: RollingUpdate }
    selector: { matchLabels: { k8s-app: kube-proxy } }
    template:
      metadata: { labels: { k8s-app: kube-proxy } }
      spec:
        serviceAccountName: kube-proxy
        priorityClassName: system-node-critical
        hostNetwork: true
        nodeSelector: { kubernetes.io/os: linux }
        tolerations: [{ operator: Exists }]
        containers:
          - name: kube-proxy
            image: "${proxy.repository}/kube-proxy:${proxy.tag}"
            imagePullPolicy: IfNotPresent
            command:
              - /usr/local/bin/kube-proxy
              - --config=/var/lib/kube-proxy/config.conf
              - --hostname-override=$(NODE_NAME)
            env:
              - name: NODE_NAME
                valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
            securityContext: { privileged: true }
            volumeMounts:
              - { name: kube-proxy, mountPath: /var/lib/kube-proxy }
              - { name: xtables-lock, mountPath: /run/xtables.lock }
              - { name: lib-modules, mountPath: /lib/modules, readOnly: true }
        volumes:
          - { name: kube-proxy, configMap: { name: kube-proxy } }
          - { name: xtables-lock, hostPath: { path: /run/xtables.lock, type: FileOrCreate } }
          - { name: lib-modules, hostPath: { path: /lib/modules } }
