tests += [
  'validate',
]
