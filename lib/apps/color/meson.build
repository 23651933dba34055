library_sources += files(
  'color.c',
  'graph.c',
  'speculate.c',
)
