watch_dep = declare_dependency(
  dependencies: [stats_dep, store_dep],
  link_with: static_library(
    'watch',
    files('fact_pool.c', 'glance.c', 'meter.c', 'pace.c', 'replay.c', 'replay_bios.c', 'verdicts.c', 'watcher.c'),
    dependencies: [stats_dep, store_dep],
  ),
)
