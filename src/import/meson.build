import_libraries = [event_dep, dependency('zlib'), dependency('libzstd')]
import_arguments = []

libtracecmd = dependency('libtracecmd', required: false, include_type: 'system')
if libtracecmd.found()
  import_libraries += libtracecmd
  import_arguments += '-DHAVE_LIBTRACECMD'
else
  warning('libtracecmd is missing, so iotrail will not read trace.dat files')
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
    ),
    c_args: import_arguments,
    dependencies: import_libraries,
  ),
)
