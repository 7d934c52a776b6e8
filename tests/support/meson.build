support_sources += files(
  'check.c',
  'process.c',
)
