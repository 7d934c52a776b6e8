sources += files(
  'cache/cache.c',
  'cache/entry.c',
  'cache/packed.c',
  'local/collect.c',
  'local/database.c',
  'local/kinds.c',
  'local/local.c',
  'local/objects.c',
  'local/watch.c',
  'object.c',
  'read.c',
  'ref.c',
  'rules/fields.c',
  'rules/json_patch.c',
  'rules/outcome.c',
  'rules/selector.c',
  'rules/validate.c',
  'store.c',
  'write.c',
)
asset_files += files(
  'local/kinds.yaml',
)
