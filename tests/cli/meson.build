executable('make_trace', 'make_trace.c', dependencies: store_dep)
