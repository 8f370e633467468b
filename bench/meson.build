executable('bench-store', 'store.c', dependencies: store_dep, build_by_default: false)
executable('bench-repeat', 'repeat.c', dependencies: base_dep, build_by_default: false)
executable('bench-operations', 'operations.c', dependencies: base_dep)
