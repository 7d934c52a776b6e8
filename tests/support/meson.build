support_sources += files(
  'check.c',
  'lab.c',
  'lab_crds.c',
  'process.c',
)
