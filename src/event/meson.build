event_sources = files(
  'blktrace.c',
  'cgroup_names.c',
  'codes.c',
  'nvme.c',
  'schema.c',
  'scsi_commands.c',
  'scsi_results.c',
  'syscall_numbers.c',
  'vocabulary.c',
)

event_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('event', event_sources, dependencies: base_dep),
)
