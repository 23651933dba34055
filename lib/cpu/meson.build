library_sources += files(
  'assign.c',
  'backend.c',
  'cbow.c',
  'color.c',
  'graph.c',
  'indices.c',
  'machine.c',
  'pack.c',
  'product.c',
  'scatter.c',
  'slice.c',
  'sum.c',
)
