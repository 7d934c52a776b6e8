# One run of etcdctl against the member on its own node, with the client certificate that kubeadm made there.
apiVersion: v1
kind: Pod
metadata:
  name: "${name}"
  namespace: kube-system
  labels: { app.kubernetes.io/managed-by: slipway }
spec:
  nodeName: "${node}"
  hostNetwork: true
  restartPolicy: Never
  automountServiceAccountToken: false
  priorityClassName: system-node-critical
  tolerations: [{ operator: Exists }]
  containers:
    - name: etcdctl
      image: "${image}"
      command:
        - etcdctl
        - --endpoints=https://127.0.0.1:2379
        - --cacert=/pki/ca.crt
        - --cert=/pki/healthcheck-client.crt
        - --key=/pki/healthcheck-client.key
        - member
        - "${verb}"
        - "${id?}"
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: [{ name: pki, mountPath: /pki, readOnly: true }]
  volumes:
    - name: pki
      hostPath: { path: /etc/kubernetes/pki/etcd, type: Directory }
