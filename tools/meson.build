# What it takes to resolve a selection, which the fuzzers do too.
selection_sources = files(
  'arguments.c',
  'failure.c',
  'input.c',
  'list_file.c',
  'list_text.c',
  'picks.c',
  'progress.c',
  'syntax.c',
  'terminal.c',
  'values.c',
)

program_sources = selection_sources + files(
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
  'job.c',
  'main.c',
  'output.c',
  'survey.c',
  'table.c',
  'widen.c',
)

if get_option('benchmark')
  subdir('bench')
endif
