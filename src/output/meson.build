output_sources = files(
  'call_rows.c',
  'call_text.c',
  'call_tree.c',
  'call_tree_text.c',
  'blkparse_lines.c',
  'command_rows.c',
  'digits.c',
  'driver_args.c',
  'escape.c',
  'event_args.c',
  'event_rows.c',
  'flush_rows.c',
  'io_rows.c',
  'json.c',
  'mark_rows.c',
  'prometheus.c',
  'report/calls.c',
  'report/device_tables.c',
  'report/devices.c',
  'report/driver.c',
  'report/findings.c',
  'report/page.c',
  'report/system.c',
  'report/trace.c',
  'report/usage.c',
  'table.c',
  'table_csv.c',
  'table_json.c',
  'table_text.c',
  'task_rows.c',
  'terminal.c',
  'top/console.c',
  'top/picture_text.c',
  'top/screen.c',
  'totals_text.c',
  'writer.c',
)

subdir('html')
output_sources += html_sources

ncurses = dependency('ncursesw')

output_dep = declare_dependency(
  dependencies: analysis_dep,
  link_with: static_library('output', output_sources, dependencies: [analysis_dep, ncurses]),
)
