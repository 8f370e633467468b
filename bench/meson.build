executable('bench-store', 'store.c', dependencies: store_dep, build_by_default: false)
