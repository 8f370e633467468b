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
)

export_dep = declare_dependency(
  dependencies: output_dep,
  link_with: static_library('export', export_sources, dependencies: output_dep),
)
