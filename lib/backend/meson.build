library_sources += files(
  'fault.c',
)
