- apiVersion: v1
  kind: ServiceAccount
  metadata: { name: coredns, namespace: kube-system }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: { name: "system:coredns" }
  rules:
    - { apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch] }
    - { apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch] }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "system:coredns" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:coredns
  subjects:
    - { kind: ServiceAccount, name: coredns, namespace: kube-system }
- apiVersion: v1
  kind: ConfigMap
  metadata: { name: coredns, namespace: kube-system }
  data:
    Corefile: |
      .:53 {
          errors
          health {
             lameduck 5s
          }
          ready
          kubernetes ${domain} in-addr.arpa ip6.arpa {
             pods insecure
             fallthrough in-addr.arpa ip6.arpa
             ttl 30
          }
          prometheus :9153
          forward . /etc/resolv.conf {
             max_concurrent 1000
          }
          ${release.dnsCache}
          loop
          reload
          loadbalance
      }
- apiVersion: v1
  kind: Service
  metadata:
    name: kube-dns
    namespace: kube-system
    labels: { k8s-app: kube-dns, kubernetes.io/cluster-service: "true", kubernetes.io/name: CoreDNS }
    annotations: { prometheus.io/port: "9153", prometheus.io/scrape: "true" }
  spec:
    clusterIP: "${dnsAddresses[0]}"
    selector: { k8s-app: kube-dns }
    ports:
      - { name: dns, port: 53, targetPort: 53, protocol: UDP }
      - { name: dns-tcp, port: 53, targetPort: 53, protocol: TCP }
      - { name: metrics, port: 9153, targetPort: 9153, protocol: TCP }
- apiVersion: apps/v1
  kind: Deployment
  metadata: { name: coredns, namespace: kube-system, labels: { k8s-app: kube-dns } }
  spec:
    replicas: 2
    strategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 1 } }
    selector: { matchLabels: { k8s-app: kube-dns } }
    template:
      metadata: { labels: { k8s-app: kube-dns } }
      spec:
        serviceAccountName: coredns
        priorityClassName: system-cluster-critical
        dnsPolicy: Default
        nodeSelector: { kubernetes.io/os: linux }
        tolerations:
          - { key: CriticalAddonsOnly, operator: Exists }
          - { key: node-role.kubernetes.io/control-plane, effect: NoSchedule }
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 100
                podAffinityTerm:
                  topologyKey: kubernetes.io/hostname
                  labelSelector: { matchExpressions: [{ key: k8s-app, operator: In, values: [kube-dns] }] }
        containers:
          - name: coredns
            image: "${coredns.repository}/coredns:${coredns.tag}"
            imagePullPolicy: IfNotPresent
            args: [-conf, /etc/coredns/Corefile]
            ports:
              - { name: dns, containerPort: 53, protocol: UDP }
              - { name: dns-tcp, containerPort: 53, protocol: TCP }
              - { name: metrics, containerPort: 9153, protocol: TCP }
              - "${release.dnsProbePorts[0]?}"
              - "${release.dnsProbePorts[1]?}"
            livenessProbe:
              httpGet: { path: /health, port: "${release.dnsLiveness}", scheme: HTTP }
              initialDelaySeconds: 60
              timeoutSeconds: 5
              successThreshold: 1
              failureThreshold: 5
            readinessProbe:
              httpGet: { path: /ready, port: "${release.dnsReadiness}", scheme: HTTP }
            resources: { requests: { cpu: 100m, memory: 70Mi }, limits: { memory: 170Mi } }
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: { add: [NET_BIND_SERVICE], drop: [ALL] }
            volumeMounts: [{ name: config-volume, mountPath: /etc/coredns, readOnly: true }]
        volumes:
          - name: config-volume
            configMap: { name: coredns, items: [{ key: Corefile, path: Corefile }] }
