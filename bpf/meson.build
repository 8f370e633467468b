clang = find_program('clang')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
libbpf = dependency('libbpf', version: '>= 1.1')

bpf_architectures = {'x86_64': 'x86', 'aarch64': 'arm64'}
bpf_flags = [
  '-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-O2', '-g', '-ffreestanding',
  '-fno-delete-null-pointer-checks', # a probe may read through NULL, and gets zero
  '-Wall', '-Wextra', '-Wshadow', '-Wno-unused-parameter',
  '-D__TARGET_ARCH_' + bpf_architectures[host_machine.cpu_family()],
  '-I', meson.project_source_root(),
  '-I', meson.project_source_root() / 'src',
  '-fdebug-prefix-map=@0@=.'.format(meson.project_build_root()),
  '-idirafter', libbpf.get_variable(pkgconfig: 'includedir'),
  '-idirafter', meson.get_external_property('sys_root', '') + '/usr/include' / host_machine.cpu_family() + '-linux-gnu',
] + (get_option('werror') ? ['-Werror'] : [])

# Each is loaded on its own. It is embedded compressed, or in its skeleton if capture needs one.
bpf_objects = {
  'storage': 'storage',
  'storage_direct': 'storage',
  'summary': 'storage',
  'stacks': 'storage',
  'scsi': 'drivers',
  'nvme': 'drivers',
  'md': 'drivers',
  'rpc': 'drivers',
  'system': 'system',
  'system_direct': 'system',
  'watch': 'watch',
  'watch_direct': 'watch',
}

bpf_headers = []
foreach name, folder : bpf_objects
  compiled = custom_target(
    name + '.debug.o',
    input: folder / name + '.bpf.c',
    output: name + '.debug.o',
    depfile: name + '.d',
    command: [clang, bpf_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  # Linking drops the DWARF and keeps the BTF.
  linked = custom_target(
    name + '.bpf.o',
    input: compiled,
    output: name + '.bpf.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
  )
  if name == 'summary'
    bpf_headers += custom_target(
      input: linked,
      output: name + '.skel.h',
      capture: true,
      command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_bpf'],
    )
  else
    bpf_headers += custom_target(
      input: linked,
      output: name + '.packed.h',
      command: [embed, '--packed', name + '_bpf', '@INPUT@', '@OUTPUT@'],
    )
  endif
endforeach

bpf_dep = declare_dependency(
  sources: bpf_headers,
  include_directories: include_directories('..'),
  dependencies: libbpf,
)
