base_dep = declare_dependency(
  include_directories: src_include,
  link_with: static_library(
    'base',
    files(
      'error.c',
      'histogram.c',
      'map.c',
      'memory.c',
      'open_files.c',
      'packed.c',
      'spelling.c',
      'temporary.c',
      'text.c',
      'units.c',
      'vec.c',
    ),
    include_directories: src_include,
    dependencies: dependency('libzstd'),
  ),
)
