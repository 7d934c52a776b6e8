threaded_tests += [
  'listing',
]
