model_uses = [event_dep, dependency('libxxhash')]

model_dep = declare_dependency(
  dependencies: model_uses,
  link_with: static_library(
    'model',
    files(
      'activity.c',
      'bios.c',
      'calls.c',
      'devices.c',
      'driver_commands.c',
      'driver_requests.c',
      'evidence.c',
      'files.c',
      'journal.c',
      'model.c',
      'owners.c',
      'pages.c',
      'peers.c',
      'requests.c',
      'settings.c',
      'stacking.c',
      'tasks.c',
      'waits.c',
    ),
    dependencies: model_uses,
  ),
)
