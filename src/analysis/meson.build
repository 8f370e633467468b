analysis_sources = files(
  'block_stats.c',
  'by_index.c',
  'call_stats.c',
  'device_choice.c',
  'findings.c',
  'findings_calls.c',
  'phrases.c',
  'ranking.c',
  'report.c',
  'selection.c',
  'slow_ios.c',
  'tally.c',
  'trigger.c',
  'usage.c',
)

analysis_dep = declare_dependency(
  dependencies: event_dep,
  link_with: static_library('analysis', analysis_sources, dependencies: event_dep),
)
