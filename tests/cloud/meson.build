tests += [
  'firewall',
  'storage',
]
threaded_tests += [
  'client',
]
