explain_sources = files(
  'blame.c',
  'breakdown.c',
  'cause.c',
  'commands.c',
  'culprit.c',
  'explain.c',
  'reason_table.c',
  'reasons/block.c',
  'reasons/conditions.c',
  'reasons/cpu.c',
  'reasons/device_advice.c',
  'reasons/journal.c',
  'reasons/kernel_jobs.c',
  'reasons/locks.c',
  'reasons/memory.c',
  'reasons/metadata.c',
  'reasons/peers.c',
  'reasons/queue.c',
  'reasons/rivals.c',
  'reasons/servers.c',
  'reasons/stacking.c',
  'reasons/throttles.c',
  'reasons/unknown.c',
  'stage.c',
  'trouble.c',
  'walk/bio_walk.c',
  'walk/call_walk.c',
  'walk/plain_call.c',
  'walk/thread_walk.c',
)

explain_uses = [select_dep, dependency('libxxhash')]

explain_dep = declare_dependency(
  dependencies: explain_uses,
  link_with: static_library('explain', explain_sources, dependencies: explain_uses),
)
