program_sources = files(
  'arguments.c',
  'command_devices.c',
  'failure.c',
  'main.c',
  'terminal.c',
)

if get_option('benchmark')
  subdir('bench')
endif
