analysis_sources = files(
  'device_choice.c',
  'phrases.c',
  'selection.c',
  'tally.c',
)

analysis_dep = declare_dependency(
  dependencies: event_dep,
  link_with: static_library('analysis', analysis_sources, dependencies: event_dep),
)
