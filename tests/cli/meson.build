executable('make_trace', 'make_trace.c', dependencies: store_dep)
executable('dump_trace', 'dump_trace.c', dependencies: store_dep)
executable('make_busy_trace', 'make_busy_trace.c', dependencies: store_dep)
executable(
  'serve_metrics',
  ['serve_metrics.c', '../../src/cli/run/http_server.c'],
  dependencies: [output_dep, microhttpd],
)
