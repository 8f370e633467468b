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
      'blkparse.c',
      'blktrace.c',
      'blktrace_record.c',
      'blktrace_sort.c',
      'block_line.c',
      'block_tracepoint.c',
      'command_line.c',
      'commands.c',
      'cpu_files.c',
      'decoder.c',
      'import.c',
      'ledger.c',
      'lines.c',
      'link.c',
      'link_bio.c',
      'link_command.c',
      'link_flush.c',
      'link_request.c',
      'linker.c',
      'lookahead.c',
      'native.c',
      'producer.c',
      'scan.c',
      'sequence.c',
      'stream.c',
      'syscall_ids.c',
      'syscalls.c',
      'text.c',
      'timeline.c',
      'trace_dat.c',
      'tracepoint.c',
      'waits.c',
      'window.c',
    ),
    c_args: import_arguments,
    dependencies: import_libraries,
  ),
)
