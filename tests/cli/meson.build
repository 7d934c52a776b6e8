tests += [
  'check',
  'check_sandbox',
  'first_boot',
  'init',
  'manual',
  'secrets',
  'usage',
]
threaded_tests += [
  'buckets',
  'cluster',
  'operators',
]
