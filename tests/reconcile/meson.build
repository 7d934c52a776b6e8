tests += [
  'machines',
  'machines_on_kube',
  'provider',
]
threaded_tests += [
  'linode_cluster',
  'rollouts',
]
