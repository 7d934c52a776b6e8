threaded_tests += [
  'passes',
]
