tests += [
  'check',
  'manual',
  'secrets',
  'usage',
]
threaded_tests += [
  'cluster',
  'operators',
]
