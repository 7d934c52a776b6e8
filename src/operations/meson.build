sources += files(
  'adopt.c',
  'apply.c',
  'clusters/table.c',
  'doc.c',
  'listing/gatherer.c',
  'listing/kind_table.c',
  'listing/listing.c',
  'listing/row.c',
  'listing/rows.c',
  'listing/state.c',
  'reconcile.c',
  'request.c',
  'sandbox_fleet.c',
  'session.c',
  'settings.c',
  'tables.c',
  'target.c',
  'writers.c',
)
asset_files += files(
  'sandbox_fleet.yaml',
)
