stats_sources = files(
  'by_index.c',
  'calls/call_stats.c',
  'calls/examples.c',
  'calls/flames.c',
  'calls/marks.c',
  'calls/profile.c',
  'calls/profile_rows.c',
  'calls/slow_ios.c',
  'calls/slowest.c',
  'devices/block_stats.c',
  'devices/command_stats.c',
  'devices/device_users.c',
  'devices/flush_overlap.c',
  'devices/flushes.c',
  'findings/faults.c',
  'findings/findings.c',
  'findings/waits.c',
  'grid.c',
  'history.c',
  'ranking.c',
  'report.c',
  'sampler.c',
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
