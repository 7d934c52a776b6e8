tests += [
  'cloudscale',
  'control',
  'forwarding',
  'linode',
  'recordings',
]
