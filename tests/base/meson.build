tests += [
  'json',
  'json_scan',
  'text',
  'yaml',
]
threaded_tests += [
  'http',
]
