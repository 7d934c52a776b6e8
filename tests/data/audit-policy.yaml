# One line for each request from outside the API server, written before the request is served.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - {level: None, users: ["system:apiserver"]}
  - {level: Metadata}
