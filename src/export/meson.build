export_sources = files(
  'blktrace.c',
  'exporter.c',
  'fio.c',
)

export_dep = declare_dependency(
  dependencies: analysis_dep,
  link_with: static_library('export', export_sources, dependencies: analysis_dep),
)
