output_sources = files(
  'compare/html.c',
  'compare/json.c',
  'compare/sheets.c',
  'compare/text.c',
  'format/digits.c',
  'format/escape.c',
  'format/fields/driver_args.c',
  'format/fields/event_args.c',
  'format/fields/io_rows.c',
  'format/fields/setting_rows.c',
  'format/json.c',
  'format/table.c',
  'format/table_csv.c',
  'format/table_json.c',
  'format/table_text.c',
  'format/terminal.c',
  'format/writer.c',
  'lists/blkparse_lines.c',
  'format/fields/command_rows.c',
  'lists/event_rows.c',
  'lists/flush_rows.c',
  'lists/mark_rows.c',
  'lists/stall_rows.c',
  'lists/task_rows.c',
  'lists/totals_text.c',
  'metrics/prometheus.c',
  'profile/folded.c',
  'profile/profile_table.c',
  'profile/profile_text.c',
  'report/calls.c',
  'report/device_tables.c',
  'report/devices.c',
  'report/driver.c',
  'report/findings.c',
  'report/page.c',
  'report/settings.c',
  'report/system.c',
  'report/trace.c',
  'report/usage.c',
  'top/console.c',
  'top/sample_text.c',
  'format/fields/call_code.c',
  'format/fields/call_rows.c',
  'why/call_text.c',
  'why/call_tree.c',
  'why/call_tree_text.c',
)

subdir('html')
output_sources += html_sources

ncurses = dependency('ncursesw', required: get_option('tui'))
if ncurses.found()
  terminfo = custom_target(
    output: 'screen.terminfo',
    command: [find_program('infocmp'), '-0', '-q', '-Q2', 'screen'],
    capture: true,
  )
  output_sources += files('top/screen.c')
  output_sources += custom_target(
    input: terminfo,
    output: 'terminfo.c',
    command: [embed, 'screen_terminfo', 'output/top/terminfo.h', '@INPUT@', '@OUTPUT@'],
  )
else
  output_sources += files('top/screen_absent.c')
endif

output_dep = declare_dependency(
  dependencies: wording_dep,
  link_with: static_library('output', output_sources, dependencies: [wording_dep, ncurses]),
)
