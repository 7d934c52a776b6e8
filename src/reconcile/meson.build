sources += files(
  'cluster.c',
  'reconcilers.c',
)
