tests += [
  'json',
]
