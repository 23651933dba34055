library_sources += files(
  'names.c',
  'selector.c',
)
