fs = import('fs')
datadir = get_option('datadir')
docdir = datadir / 'doc/iotrail'
paths = {
  'bindir': get_option('prefix') / get_option('bindir'),
  'docdir': get_option('prefix') / docdir,
  'version': meson.project_version(),
}

foreach command : ['metrics', 'watch']
  configure_file(
    input: 'iotrail-@0@.service.in'.format(command),
    output: '@BASENAME@',
    configuration: paths,
    install_dir: 'lib/systemd/system',
  )
endforeach
install_data('alerts.yml', 'dashboard.json', install_dir: docdir / 'examples')
install_data('../LICENSE', install_dir: docdir)
install_subdir('../docs', install_dir: docdir, strip_directory: true)

# The rest comes from what the built program says of its commands.
if not meson.can_run_host_binaries()
  warning('the manual pages and completions are left out, as iotrail cannot run here')
  subdir_done()
endif

command_tables = custom_target(
  output: 'commands.json',
  command: [iotrail, 'help', '--json'],
  capture: true,
)

manual_pages = ['iotrail.1']
foreach line : fs.read('../src/cli/args/commands.def').split('\n')
  if line.startswith('COMMAND(')
    manual_pages += 'iotrail-@0@.1'.format(line.split('(')[1].split(')')[0])
  endif
endforeach

custom_target(
  'manual',
  input: [command_tables, configure_file(input: 'iotrail.1.in', output: 'overview', configuration: paths)],
  output: manual_pages,
  command: [python, files('manual.py'), '@INPUT@', '@OUTDIR@'],
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

foreach shell, target : {
  'bash': ['iotrail', 'bash-completion/completions'],
  'zsh': ['_iotrail', get_option('prefix') == '/usr' ? 'zsh/vendor-completions' : 'zsh/site-functions'],
}
  custom_target(
    shell + '-completion',
    input: [command_tables, 'completion.' + shell],
    output: target[0],
    command: [python, files('completion.py'), shell, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: datadir / target[1],
  )
endforeach
