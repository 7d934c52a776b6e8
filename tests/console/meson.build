tests += [
  'habits',
  'terminals',
]
threaded_tests += [
  'server',
]
