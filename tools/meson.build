tool_includes = include_directories('.')

# What it takes to resolve a selection, which the fuzzers do too.
selection_sources = files(
  'cli/arguments.c',
  'cli/input.c',
  'cli/paths.c',
  'cli/progress.c',
  'cli/selection/condition.c',
  'cli/selection/indices.c',
  'cli/selection/list_file.c',
  'cli/selection/list_text.c',
  'cli/selection/region.c',
  'cli/selection/syntax.c',
  'cli/terminal.c',
  'cli/values.c',
  'failure.c',
)

program_sources = selection_sources + files(
  'cli/commands/assign.c',
  'cli/commands/cbow.c',
  'cli/commands/color.c',
  'cli/commands/convert.c',
  'cli/commands/density_scan.c',
  'cli/commands/devices.c',
  'cli/commands/figures.c',
  'cli/commands/groups.c',
  'cli/commands/info.c',
  'cli/commands/matmul.c',
  'cli/commands/neighbors.c',
  'cli/commands/reduce.c',
  'cli/commands/scatter.c',
  'cli/commands/slice.c',
  'cli/commands/stats.c',
  'cli/commands/transform.c',
  'cli/commands/widen.c',
  'cli/engine.c',
  'cli/main.c',
  'cli/output.c',
  'cli/table.c',
  'cli/task.c',
)

if get_option('benchmark')
  subdir('bench')
endif
