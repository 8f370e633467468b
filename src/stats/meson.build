stats_sources = files(
  'by_index.c',
  'call_stats.c',
  'devices/block_stats.c',
  'devices/command_stats.c',
  'devices/flush_overlap.c',
  'devices/flushes.c',
  'findings/calls.c',
  'findings/driver.c',
  'findings/findings.c',
  'grid.c',
  'history.c',
  'marks.c',
  'sampler.c',
  'ranking.c',
  'report.c',
  'slow_ios.c',
  'slowest.c',
  'system/interrupts.c',
  'system/task_times.c',
  'tally.c',
  'trigger.c',
  'usage.c',
)

stats_uses = [explain_dep]

stats_dep = declare_dependency(
  dependencies: stats_uses,
  link_with: static_library('stats', stats_sources, dependencies: stats_uses),
)
