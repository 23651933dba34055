program_sources = files(
  'arguments.c',
  'command_assign.c',
  'command_cbow.c',
  'command_color.c',
  'command_convert.c',
  'command_devices.c',
  'command_info.c',
  'command_matmul.c',
  'command_neighbors.c',
  'command_scatter.c',
  'command_slice.c',
  'command_stats.c',
  'engine.c',
  'failure.c',
  'input.c',
  'job.c',
  'list_file.c',
  'list_text.c',
  'main.c',
  'output.c',
  'picks.c',
  'progress.c',
  'survey.c',
  'syntax.c',
  'table.c',
  'terminal.c',
  'values.c',
)

if get_option('benchmark')
  subdir('bench')
endif
