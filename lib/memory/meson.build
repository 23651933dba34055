library_sources += files(
  'block.c',
  'headroom.c',
  'host.c',
  'manager.c',
  'policy.c',
  'pool.c',
  'residency.c',
  'roster.c',
  'scope.c',
)
