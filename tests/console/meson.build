tests += [
  'habits',
  'terminals',
]
threaded_tests += [
  'guide',
  'server',
  'stuck',
]
