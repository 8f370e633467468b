export_sources = files(
  'blktrace.c',
  'ctf.c',
  'ctf_class.c',
  'ctf_event.c',
  'ctf_metadata.c',
  'exporter.c',
  'fio.c',
  'perfetto.c',
  'track_activity.c',
  'track_events.c',
  'tracks.c',
)

export_dep = declare_dependency(
  dependencies: output_dep,
  link_with: static_library('export', export_sources, dependencies: output_dep),
)
