# The built-in checks. They have no provider, so they need nothing installed.
metadata: {name: API reachable}
domain:
  type: kubernetes
  kubernetes-spec:
    resources:
      - name: kube-system
        resource-rule: {version: v1, resource: namespaces, name: kube-system}
---
metadata: {name: Nodes ready}
domain:
  type: kubernetes
  kubernetes-spec:
    wait: {version: v1, resource: nodes, all: true, timeout: 2m}
---
metadata: {name: Add-ons available}
domain:
  type: kubernetes
  kubernetes-spec:
    wait:
      - {group: apps, version: v1, resource: daemonsets, all: true, timeout: 2m}
      - {group: apps, version: v1, resource: deployments, namespace: kube-system, all: true, timeout: 2m}
---
metadata: {name: A Deployment comes up}
domain:
  type: kubernetes
  kubernetes-spec:
    create-resources:
      - name: deployment
        manifest: |
          apiVersion: apps/v1
          kind: Deployment
          metadata: {name: slipway-check, namespace: default, annotations: {slipway.dev/disposable: "true"}}
          spec:
            replicas: 1
            selector: {matchLabels: {app: slipway-check}}
            template:
              metadata: {labels: {app: slipway-check}}
              spec:
                # So that it runs in a cluster with no workers, and under the restricted Pod Security level.
                tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
                automountServiceAccountToken: false
                terminationGracePeriodSeconds: 1
                securityContext: {runAsNonRoot: true, runAsUser: 65535, seccompProfile: {type: RuntimeDefault}}
                containers:
                  - name: pause
                    image: registry.k8s.io/pause:3.10
                    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    wait: {group: apps, version: v1, resource: deployments, namespace: default, name: slipway-check, timeout: 2m}
