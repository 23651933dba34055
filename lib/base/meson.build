library_sources += files(
  'arrays.c',
  'buffer.c',
  'dtype.c',
  'error.c',
  'fit.c',
  'options.c',
  'random.c',
  'sizes.c',
  'sort.c',
  'utf8.c',
)
