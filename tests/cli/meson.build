tests += [
  'check',
  'check_sandbox',
  'manual',
  'secrets',
  'usage',
]
threaded_tests += [
  'buckets',
  'cluster',
  'init',
  'operators',
]
