tests += [
  'contract',
  'kubeconfig',
  'local',
]
threaded_tests += [
  'kube',
  'kube_protocol',
]
