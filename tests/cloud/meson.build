tests += [
  'firewall',
]
threaded_tests += [
  'client',
]
