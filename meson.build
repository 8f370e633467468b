project(
  'iotrail',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DIOTRAIL_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wno-format-truncation',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

src_include = include_directories('src')
python = find_program('python3')
embed = [python, files('scripts/lib/embed.py')]

# Each folder's dependency names what it may use, so the list reads bottom up.
subdir('src/base')
subdir('src/event')
subdir('bpf')
subdir('src/capture')
subdir('src/model')
subdir('src/store')
subdir('src/import')
subdir('src/select')
subdir('src/explain')
subdir('src/stats')
subdir('src/watch')
subdir('src/wording')
subdir('src/output')
subdir('src/export')
subdir('src/cli')

iotrail = executable('iotrail', cli_sources, dependencies: cli_dependencies, install: true)

# Every build compiles what stands in for the optional parts, so that it keeps up with them.
static_library(
  'stand_ins',
  'src/capture/stacks/stack_worker_absent.c',
  'src/cli/serve/http_absent.c',
  'src/output/top/screen_absent.c',
  dependencies: cli_dependencies,
)

subdir('packaging')
subdir('tests/fuzz')
subdir('tests/cli')
subdir('tests/unit')
subdir('tests/workload')
subdir('bench')
