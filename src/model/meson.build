model_dep = declare_dependency(
  dependencies: event_dep,
  link_with: static_library(
    'model',
    files(
      'activity.c',
      'bios.c',
      'calls.c',
      'devices.c',
      'evidence.c',
      'files.c',
      'journal.c',
      'model.c',
      'owners.c',
      'pages.c',
      'requests.c',
      'stacking.c',
      'tasks.c',
      'waits.c',
    ),
    dependencies: event_dep,
  ),
)
