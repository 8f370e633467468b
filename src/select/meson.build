select_sources = files(
  'call_choice.c',
  'device_choice.c',
  'selection.c',
  'task_choice.c',
)

select_uses = [model_dep]

select_dep = declare_dependency(
  dependencies: select_uses,
  link_with: static_library('select', select_sources, dependencies: select_uses),
)
