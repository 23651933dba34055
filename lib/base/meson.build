library_sources += files(
  'arrays.c',
  'dtype.c',
  'error.c',
  'options.c',
  'output.c',
  'sizes.c',
  'version.c',
)
