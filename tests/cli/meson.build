tests += [
  'manual',
  'usage',
]
threaded_tests += [
  'cluster',
]
