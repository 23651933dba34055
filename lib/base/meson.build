library_sources += files(
  'arrays.c',
  'copy.c',
  'dtype.c',
  'error.c',
  'options.c',
  'output.c',
  'selector.c',
  'shuffle.c',
  'sizes.c',
  'sort.c',
  'utf8.c',
  'version.c',
)
