event_sources = files(
  'blktrace.c',
  'cgroup_names.c',
  'fold/unfold.c',
  'protocols/codes.c',
  'protocols/nvme.c',
  'protocols/scsi_commands.c',
  'protocols/scsi_results.c',
  'schema.c',
  'syscall_numbers.c',
  'vocabulary.c',
)

event_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('event', event_sources, dependencies: base_dep),
)
