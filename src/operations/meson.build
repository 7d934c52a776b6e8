sources += files(
  'doc.c',
  'tables.c',
)
