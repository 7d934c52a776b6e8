tests += [
  'addons',
  'bucket_kills',
  'buckets',
  'machines',
  'machines_on_kube',
  'node_scripts',
  'provider',
  'rollouts',
]
threaded_tests += [
  'linode_cluster',
  'machine_failures',
  'phases',
]
