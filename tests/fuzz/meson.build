# scripts/fuzz builds these with clang, and gives every file the coverage and sanitizer options.
harness = declare_dependency(
  sources: files('harness.c'),
  dependencies: [import_dep, model_dep, store_dep],
  link_args: '-fsanitize=fuzzer',
)

fuzz_programs = [
  executable(
    'native_seed',
    'native_seed.c',
    dependencies: [import_dep, store_dep],
    build_by_default: false,
  ),
]
foreach name : ['blktrace', 'compressed', 'native', 'text', 'trace_dat']
  fuzz_programs += executable(name, name + '.c', dependencies: harness, build_by_default: false)
endforeach

alias_target('fuzzers', fuzz_programs)
