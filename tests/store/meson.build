tests += [
  'contract',
  'local',
]
