sources += files(
  'census.c',
  'controller_health.c',
  'controllers.c',
  'engine.c',
  'fields.c',
  'journal.c',
  'leader.c',
  'lease.c',
  'ownership.c',
  'pass.c',
  'progress.c',
  'queue.c',
  'risk.c',
  'scope.c',
  'step.c',
  'triggers.c',
  'walk.c',
)
asset_files += files(
  'controllers.yaml',
)
