tests += [
  'drain',
  'orphans',
  'stuck',
  'user_data',
]
threaded_tests += [
  'listing',
  'reader',
]
