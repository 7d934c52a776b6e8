sources += files(
  'reconcilers.c',
)
