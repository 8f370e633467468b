cli_sources = files(
  'bounded_recorder.c',
  'child.c',
  'command.c',
  'commands/commands.c',
  'commands/demo.c',
  'commands/doctor.c',
  'commands/events.c',
  'commands/export.c',
  'commands/flushes.c',
  'commands/ios.c',
  'commands/mark.c',
  'commands/marks.c',
  'commands/metrics.c',
  'commands/record.c',
  'commands/report.c',
  'commands/tasks.c',
  'commands/top.c',
  'commands/why.c',
  'demo/scratch.c',
  'demo/workload.c',
  'flight_recorder.c',
  'help.c',
  'http_server.c',
  'input.c',
  'invocation.c',
  'log.c',
  'main.c',
  'numbered_files.c',
  'options.c',
  'output_file.c',
  'progress.c',
  'recorder.c',
  'signals.c',
  'steps.c',
  'view.c',
)

cli_sources += custom_target(
  'demo_recording',
  input: 'demo/recording.iotrail',
  output: 'demo_recording.c',
  command: [embed, 'demo_recording', 'cli/demo/bundled.h', '@INPUT@', '@OUTPUT@'],
)

microhttpd = dependency('libmicrohttpd', version: '>= 0.9.73')

cli_dependencies = [capture_dep, export_dep, import_dep, output_dep, store_dep, microhttpd]
