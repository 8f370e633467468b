cli_sources = files(
  'args/command.c',
  'args/help.c',
  'args/moment.c',
  'args/options.c',
  'args/parse.c',
  'commands/commands.c',
  'commands/compare.c',
  'commands/demo.c',
  'commands/doctor.c',
  'commands/events.c',
  'commands/export.c',
  'commands/flushes.c',
  'commands/ios.c',
  'commands/mark.c',
  'commands/marks.c',
  'commands/metrics.c',
  'commands/profile.c',
  'commands/reasons.c',
  'commands/record.c',
  'commands/report.c',
  'commands/tasks.c',
  'commands/top.c',
  'commands/watch.c',
  'commands/why.c',
  'demo/scratch.c',
  'demo/workload.c',
  'main.c',
  'record/numbered_files.c',
  'record/recorder.c',
  'run/child.c',
  'run/input.c',
  'run/interval_feed.c',
  'run/log.c',
  'run/output_file.c',
  'run/page_file.c',
  'run/progress.c',
  'run/signals.c',
  'run/view.c',
  'run/window.c',
  'watch/escalation.c',
  'watch/light_top.c',
  'watch/relay.c',
  'watch/saving.c',
  'watch/session.c',
)

cli_sources += custom_target(
  'demo_recording',
  input: 'demo/recording.iotrail',
  output: 'demo_recording.c',
  command: [embed, 'demo_recording', 'cli/demo/bundled.h', '@INPUT@', '@OUTPUT@'],
)

empty_ext4 = custom_target(
  output: 'empty_ext4.blocks',
  command: [python, files('demo/empty_ext4.py'), find_program('mke2fs', '/sbin/mke2fs'), '@OUTPUT@'],
)
cli_sources += custom_target(
  input: empty_ext4,
  output: 'empty_ext4.packed.h',
  command: [embed, '--packed', 'empty_ext4', '@INPUT@', '@OUTPUT@'],
)

libevent = dependency('libevent', version: '>= 2.1.12', required: get_option('http'))
http_sources = files(
  'serve/socket_address.c',
  libevent.found() ? 'serve/http_server.c' : 'serve/http_absent.c',
)
cli_sources += http_sources

cli_dependencies = [capture_dep, export_dep, import_dep, output_dep, store_dep, watch_dep, libevent]
