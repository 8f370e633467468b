event_dep = declare_dependency(
  dependencies: base_dep,
  link_with: static_library('event', files('blktrace.c', 'schema.c', 'vocabulary.c'), dependencies: base_dep),
)
