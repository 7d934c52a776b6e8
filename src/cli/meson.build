sources += files(
  'arguments.c',
  'cli.c',
  'commands.c',
  'commands/adopt.c',
  'commands/apply.c',
  'commands/journal.c',
  'commands/reconcile.c',
  'commands/serve.c',
  'help.c',
  'print.c',
  'terminal.c',
)
