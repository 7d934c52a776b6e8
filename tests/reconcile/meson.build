tests += [
  'provider',
]
threaded_tests += [
  'linode_cluster',
]
