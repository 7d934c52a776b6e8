tests += [
  'json',
  'json_scan',
]
threaded_tests += [
  'http',
]
