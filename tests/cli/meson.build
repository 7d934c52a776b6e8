tests += [
  'check',
  'manual',
  'secrets',
  'usage',
]
threaded_tests += [
  'cluster',
  'init',
  'operators',
]
