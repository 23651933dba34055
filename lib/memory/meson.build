library_sources += files(
  'block.c',
  'host.c',
  'manager.c',
  'policy.c',
  'pool.c',
  'residency.c',
  'roster.c',
  'scope.c',
)
