sources += files(
  'object.c',
  'read.c',
  'ref.c',
  'store.c',
  'write.c',
)
