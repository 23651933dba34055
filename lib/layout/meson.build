library_sources += files(
  'canonical.c',
  'copy.c',
  'csr.c',
  'dense.c',
  'layout.c',
  'pack.c',
  'packed.c',
)
