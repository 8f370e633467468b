executable(
  'workload',
  files('async.c', 'files.c', 'main.c', 'peers.c', 'process.c', 'step.c', 'timing.c', 'transfer.c'),
  dependencies: dependency('threads'),
)
