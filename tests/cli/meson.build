executable('make_trace', 'make_trace.c', dependencies: store_dep)
executable('dump_trace', 'dump_trace.c', dependencies: store_dep)
