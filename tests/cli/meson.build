executable('make_trace', 'make_trace.c', dependencies: store_dep)
executable('dump_trace', 'dump_trace.c', dependencies: store_dep)
executable('make_busy_trace', 'make_busy_trace.c', dependencies: store_dep)
executable('serve_metrics', ['serve_metrics.c', http_sources], dependencies: [output_dep, libevent])
