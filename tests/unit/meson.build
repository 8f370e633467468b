cmocka = dependency('cmocka', required: false, disabler: true)

traces_dep = declare_dependency(
  sources: files('traces.c'),
  compile_args: '-DFIRST_FORMAT_SAMPLE="@0@"'.format(meson.current_source_dir() / 'format-1.0.trace'),
  dependencies: store_dep,
)

story_dep = declare_dependency(sources: files('story.c'), dependencies: wording_dep)

numbered_files_dep = declare_dependency(
  sources: files('../../src/cli/record/numbered_files.c', '../../src/cli/run/output_file.c'),
)

unit_tests = {
  'base': [base_dep],
  'blame': [story_dep],
  'breakdown': [story_dep],
  'containers': [capture_dep, bpf_dep],
  'driver': [story_dep],
  'explain': [story_dep],
  'flight': [traces_dep, numbered_files_dep],
  'fold': [traces_dep, stats_dep],
  'grid': [stats_dep],
  'load_log': [model_dep],
  'model': [story_dep],
  'names': [story_dep],
  'output': [output_dep],
  'peers': [story_dep],
  'redact': [export_dep],
  'ring': [capture_dep, bpf_dep, dependency('threads')],
  'settings': [story_dep],
  'sleeps': [story_dep],
  'stalls': [story_dep],
  'store': [traces_dep],
  'system': [story_dep],
  'trigger': [stats_dep, model_dep],
  'user_stacks': [story_dep, capture_dep, bpf_dep, libdw.found() ? libdw : disabler()],
  'watch': [watch_dep],
}

foreach name, dependencies : unit_tests
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      dependencies: [cmocka, dependencies],
      build_by_default: false,
    ),
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 400,
  )
endforeach
