export_sources = files(
  'blktrace.c',
  'ctf/class.c',
  'ctf/ctf.c',
  'ctf/event.c',
  'ctf/metadata.c',
  'exporter.c',
  'fio.c',
  'iotrail/iotrail.c',
  'iotrail/needs.c',
  'iotrail/reach.c',
  'iotrail/redact.c',
  'iotrail/sieve.c',
  'perfetto/perfetto.c',
  'perfetto/track_activity.c',
  'perfetto/track_events.c',
  'perfetto/tracks.c',
  'sql/machine_rows.c',
  'sql/schema.c',
  'sql/sql.c',
)

export_sources += custom_target(
  'sql_queries',
  input: 'sql/queries.sql',
  output: 'sql_queries.c',
  command: [embed, 'sql_queries', 'export/sql/queries.h', '@INPUT@', '@OUTPUT@'],
)

export_dep = declare_dependency(
  dependencies: output_dep,
  link_with: static_library('export', export_sources, dependencies: output_dep),
)
