sources += files(
  'clock.c',
  'error.c',
  'file.c',
  'gate.c',
  'json.c',
  'json_merge.c',
  'json_scan.c',
  'json_text.c',
  'redact.c',
  'text.c',
  'util.c',
)
