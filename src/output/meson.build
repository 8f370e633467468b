output_sources = files(
  'digits.c',
  'escape.c',
  'event_args.c',
  'event_rows.c',
  'io_rows.c',
  'json.c',
  'table.c',
  'table_csv.c',
  'table_json.c',
  'table_text.c',
  'terminal.c',
  'totals_text.c',
  'writer.c',
)

output_dep = declare_dependency(
  dependencies: analysis_dep,
  link_with: static_library('output', output_sources, dependencies: analysis_dep),
)
