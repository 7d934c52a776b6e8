# Flannel v0.28.9 with VXLAN between the nodes' private addresses. It lives in kube-system, where the built-in checks
# look for add-ons.
apiVersion: v1
kind: ServiceAccount
metadata: { name: flannel, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: flannel }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [get, list, watch] }
  - { apiGroups: [""], resources: [nodes/status], verbs: [patch] }
  - { apiGroups: [""], resources: [pods], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: flannel }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: flannel }
subjects:
  - { kind: ServiceAccount, name: flannel, namespace: kube-system }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: flannel, namespace: kube-system }
data:
  net-conf.json: |
    {"Network": "${podRange}", "Backend": {"Type": "vxlan"}}
  cni-conf.json: |
    {"name": "cbr0", "cniVersion": "0.3.1", "plugins": [
      {"type": "flannel", "delegate": {"isDefaultGateway": true, "hairpinMode": true}},
      {"type": "portmap", "capabilities": {"portMappings": true}}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: flannel, namespace: kube-system }
spec:
  selector:
    matchLabels: { k8s-app: flannel }
  template:
    metadata:
      labels: { k8s-app: flannel }
    spec:
      serviceAccountName: flannel
      hostNetwork: true
      priorityClassName: system-node-critical
      nodeSelector: { kubernetes.io/os: linux }
      tolerations: [{ operator: Exists }]
      initContainers:
        - name: plugin
          image: ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3
          command: [cp, -f, /flannel, /opt/cni/bin/flannel]
          volumeMounts:
            - { name: cni-plugins, mountPath: /opt/cni/bin }
        - name: configuration
          image: ghcr.io/flannel-io/flannel:v0.28.9
          command: [/opt/bin/install-conf, /etc/kube-flannel/cni-conf.json, /etc/cni/net.d/10-flannel.conflist]
          volumeMounts:
            - { name: cni-settings, mountPath: /etc/cni/net.d }
            - { name: settings, mountPath: /etc/kube-flannel }
      containers:
        - name: flannel
          image: ghcr.io/flannel-io/flannel:v0.28.9
          # Left to itself it would tunnel over the public interface, where the firewall drops it.
          command: [/opt/bin/flanneld, --kube-subnet-mgr, --ip-masq, "--iface=$(NODE_IP)", --healthz-ip=127.0.0.1, --healthz-port=8081]
          env:
            - { name: NODE_IP, valueFrom: { fieldRef: { fieldPath: status.hostIP } } }
            - { name: POD_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: POD_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
          readinessProbe:
            httpGet: { host: 127.0.0.1, port: 8081, path: /readyz }
          resources:
            requests: { cpu: 100m, memory: 50Mi }
          securityContext:
            capabilities: { add: [NET_ADMIN, NET_RAW] }
          volumeMounts:
            - { name: run, mountPath: /run/flannel }
            - { name: settings, mountPath: /etc/kube-flannel }
            - { name: iptables-lock, mountPath: /run/xtables.lock }
      volumes:
        - { name: settings, configMap: { name: flannel } }
        - { name: run, hostPath: { path: /run/flannel } }
        - { name: cni-plugins, hostPath: { path: /opt/cni/bin } }
        - { name: cni-settings, hostPath: { path: /etc/cni/net.d } }
        - { name: iptables-lock, hostPath: { path: /run/xtables.lock, type: FileOrCreate } }
