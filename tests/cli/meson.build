tests += [
  'check',
  'check_sandbox',
  'first_boot',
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
