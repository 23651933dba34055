library_sources += files(
  'arrow.c',
  'cast.c',
  'column.c',
  'concatenate.c',
  'create.c',
  'stack.c',
  'table.c',
)
