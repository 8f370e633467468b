store_uses = [event_dep, dependency('libzstd'), dependency('libxxhash'), dependency('threads')]

store_dep = declare_dependency(
  dependencies: store_uses,
  link_with: static_library(
    'store',
    files(
      'bounded/backlog.c',
      'bounded/excerpt.c',
      'bounded/flight.c',
      'bounded/name_table.c',
      'bounded/rotation.c',
      'file/container.c',
      'file/reader.c',
      'file/scanner.c',
      'file/spool.c',
      'file/unfolder.c',
      'file/writer.c',
      'format/columns.c',
      'format/decoder.c',
      'format/description.c',
      'format/encoder.c',
      'format/frame.c',
    ),
    dependencies: store_uses,
  ),
)
