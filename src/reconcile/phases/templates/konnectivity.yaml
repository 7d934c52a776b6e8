# The tenant's half of konnectivity. Of the two workloads, the agent's mode chooses one.
- apiVersion: v1
  kind: ServiceAccount
  metadata: { name: konnectivity-agent, namespace: kube-system }
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: { name: "system:konnectivity-server" }
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:auth-delegator
  subjects:
    - { apiGroup: rbac.authorization.k8s.io, kind: User, name: "system:konnectivity-server" }
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: &metadata { name: konnectivity-agent, namespace: kube-system, labels: { k8s-app: konnectivity-agent } }
  spec:
    selector: &selector { matchLabels: { k8s-app: konnectivity-agent } }
    template: &pod
      metadata: { labels: { k8s-app: konnectivity-agent } }
      spec:
        serviceAccountName: konnectivity-agent
        priorityClassName: system-cluster-critical
        hostNetwork: "${agent.hostNetwork}"
        nodeSelector: { kubernetes.io/os: linux }
        tolerations: "${agent.tolerations}"
        containers:
          - name: konnectivity-agent
            image: "${agent.image}:${agent.version}"
            command: [/proxy-agent]
            args:
              - --proxy-server-host=${host}
              - --proxy-server-port=${agent.port}
              - --ca-cert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
              - --service-account-token-path=/var/run/secrets/tokens/konnectivity-agent-token
              - --admin-server-port=8133
              - --health-server-port=8134
            livenessProbe:
              httpGet: { path: /healthz, port: 8134 }
              initialDelaySeconds: 15
              timeoutSeconds: 15
            volumeMounts: [{ name: konnectivity-agent-token, mountPath: /var/run/secrets/tokens }]
        volumes:
          - name: konnectivity-agent-token
            projected:
              sources:
                - serviceAccountToken:
                    { path: konnectivity-agent-token, audience: "system:konnectivity-server", expirationSeconds: 3600 }
- apiVersion: apps/v1
  kind: Deployment
  metadata: *metadata
  spec: { replicas: "${agent.replicas?}", selector: *selector, template: *pod }
