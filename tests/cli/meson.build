tests += [
  'check',
  'manual',
  'usage',
]
threaded_tests += [
  'cluster',
  'operators',
]
