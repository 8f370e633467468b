base_dep = declare_dependency(
  include_directories: src_include,
  link_with: static_library(
    'base',
    files(
      'error.c',
      'histogram.c',
      'io/open_files.c',
      'io/packed.c',
      'io/temporary.c',
      'map.c',
      'memory.c',
      'spelling.c',
      'text.c',
      'units.c',
      'vec.c',
    ),
    include_directories: src_include,
    dependencies: dependency('libzstd'),
  ),
)
