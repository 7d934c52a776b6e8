tests += [
  'addons',
  'buckets',
  'machines_on_kube',
  'provider',
  'rollouts',
]
threaded_tests += [
  'linode_cluster',
  'machines',
  'phases',
]
