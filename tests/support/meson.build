support_sources += files(
  'check.c',
  'harbour.c',
  'lab.c',
  'lab_crds.c',
  'machines.c',
  'objects.c',
  'process.c',
  'sandbox.c',
  'stub.c',
  'terminal.c',
  'watcher.c',
)
