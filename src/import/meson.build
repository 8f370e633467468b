import_libraries = [event_dep, dependency('zlib'), dependency('libzstd'), dependency('libxxhash')]
import_arguments = []
trace_dat_sources = []

libtraceevent = dependency('libtraceevent', required: get_option('trace_dat'), include_type: 'system')
if libtraceevent.found()
  import_libraries += libtraceevent
  import_arguments += '-DHAVE_LIBTRACEEVENT'
  trace_dat_sources = files('ftrace/dat_file.c', 'ftrace/dat_records.c')
endif

import_dep = declare_dependency(
  dependencies: event_dep,
  link_with: static_library(
    'import',
    files(
      'blktrace/blkparse.c',
      'blktrace/blktrace.c',
      'blktrace/blktrace_record.c',
      'blktrace/blktrace_sort.c',
      'blktrace/block_line.c',
      'blktrace/cpu_files.c',
      'blktrace/sequence.c',
      'ftrace/block_tracepoint.c',
      'ftrace/command_line.c',
      'ftrace/commands.c',
      'ftrace/function_graph.c',
      'ftrace/perf_trace.c',
      'ftrace/syscall_ids.c',
      'ftrace/syscalls.c',
      'ftrace/timeline.c',
      'ftrace/trace_dat.c',
      'ftrace/tracepoint.c',
      'ftrace/waits.c',
      'import.c',
      'input/decoder.c',
      'input/lines.c',
      'input/producer.c',
      'input/scan.c',
      'input/stream.c',
      'input/wrappers.c',
      'join/in_flight.c',
      'join/link.c',
      'join/link_bio.c',
      'join/link_command.c',
      'join/link_flush.c',
      'join/link_request.c',
      'join/linker.c',
      'join/lookahead.c',
      'join/window.c',
      'native.c',
      'text.c',
      'text/asides.c',
      'text/causes.c',
      'text/event_line.c',
      'text/order.c',
      'text/parser.c',
      'text/survey.c',
      'text/wrapped.c',
    ),
    trace_dat_sources,
    c_args: import_arguments,
    dependencies: import_libraries,
  ),
)
