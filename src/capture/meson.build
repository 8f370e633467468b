capture_uses = [event_dep, dependency('libxxhash'), dependency('json-c', include_type: 'system')]

libdw = dependency('libdw', required: get_option('stacks'))
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: get_option('stacks'))
if libdw.found() and libiberty.found()
  capture_uses += [libdw, libiberty, dependency('threads')]
  stack_sources = files(
    'stacks/code_map.c',
    'stacks/demangle.c',
    'stacks/jit_map.c',
    'stacks/resolver.c',
    'stacks/stack_worker.c',
    'stacks/symbols.c',
    'stacks/unwinder.c',
  )
else
  stack_sources = files('stacks/stack_worker_absent.c')
endif

capture_dep = declare_dependency(
  dependencies: capture_uses,
  link_with: static_library(
    'capture',
    files(
      'capture.c',
      'diagnose.c',
      'drain/disk_audit.c',
      'drain/losses.c',
      'drain/notes.c',
      'drain/probe_clock.c',
      'drain/ring_reader.c',
      'drain/title.c',
      'drain/translate.c',
      'machine/announce.c',
      'machine/cgroup_paths.c',
      'machine/containers.c',
      'machine/diskless.c',
      'machine/dm_targets.c',
      'machine/free_memory.c',
      'machine/mounts.c',
      'machine/scope.c',
      'machine/settings.c',
      'machine/sysfs.c',
      'machine/topology.c',
      'probes/cgroup_choice.c',
      'probes/config.c',
      'probes/kernel_features.c',
      'probes/layouts.c',
      'probes/loader.c',
      'probes/probe_table.c',
      'probes/probes.c',
      'probes/ring_plan.c',
      'probes/syscalls.c',
      'probes/system_probes.c',
      'probes/watch_probes.c',
      'series_table.c',
      'summary.c',
    ),
    stack_sources,
    dependencies: [capture_uses, bpf_dep],
  ),
)
