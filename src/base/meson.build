sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'json.c',
  'json_merge.c',
  'json_scan.c',
  'json_text.c',
  'util.c',
)
