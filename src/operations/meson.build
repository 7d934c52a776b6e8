sources += files(
  'adopt.c',
  'apply.c',
  'doc.c',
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
