cli_sources = files(
  'child.c',
  'command.c',
  'commands/doctor.c',
  'commands/events.c',
  'commands/ios.c',
  'commands/record.c',
  'commands/report.c',
  'commands/why.c',
  'help.c',
  'input.c',
  'invocation.c',
  'log.c',
  'main.c',
  'options.c',
  'output_file.c',
  'progress.c',
  'recorder.c',
  'signals.c',
  'view.c',
)

cli_library = static_library('cli', cli_sources, dependencies: [output_dep, import_dep, store_dep])
