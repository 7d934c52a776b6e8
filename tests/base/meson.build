tests += [
  'json',
  'json_scan',
]
