tests += [
  'json',
  'json_scan',
  'text',
]
threaded_tests += [
  'http',
]
