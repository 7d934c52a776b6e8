sources += files(
  'journal.c',
  'risk.c',
)
