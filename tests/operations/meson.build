tests += [
  'user_data',
]
threaded_tests += [
  'listing',
]
