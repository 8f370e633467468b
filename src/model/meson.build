model_uses = [event_dep, dependency('libxxhash')]

model_dep = declare_dependency(
  dependencies: model_uses,
  link_with: static_library(
    'model',
    files(
      'activity.c',
      'driver_command.c',
      'entities.c',
      'evidence.c',
      'io/bios.c',
      'io/calls.c',
      'io/driver_commands.c',
      'io/driver_requests.c',
      'io/owners.c',
      'io/pages.c',
      'io/queueing.c',
      'io/requests.c',
      'io/stacking.c',
      'journal.c',
      'model.c',
      'names/devices.c',
      'names/files.c',
      'names/recycle.c',
      'names/tasks.c',
      'peers.c',
      'settings.c',
      'state.c',
      'waits.c',
    ),
    dependencies: model_uses,
  ),
)
