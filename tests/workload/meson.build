executable(
  'workload',
  files('async.c', 'files.c', 'main.c', 'memory.c', 'metadata.c', 'peers.c', 'process.c'),
  files('step.c', 'timing.c', 'transfer.c'),
  dependencies: dependency('threads'),
)

executable(
  'callers',
  'callers.c',
  c_args: ['-fPIE', '-fomit-frame-pointer', '-fno-optimize-sibling-calls'],
  link_args: ['-static-pie', '-Wl,--build-id'],
  override_options: ['b_sanitize=none'],
  dependencies: dependency('threads'),
)
