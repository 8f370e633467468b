store_uses = [event_dep, dependency('libzstd'), dependency('libxxhash'), dependency('threads')]

store_dep = declare_dependency(
  dependencies: store_uses,
  link_with: static_library(
    'store',
    files(
      'backlog.c',
      'columns.c',
      'container.c',
      'decoder.c',
      'description.c',
      'encoder.c',
      'excerpt.c',
      'flight.c',
      'frame.c',
      'name_table.c',
      'reader.c',
      'rotation.c',
      'scanner.c',
      'spool.c',
      'writer.c',
    ),
    dependencies: store_uses,
  ),
)
