python = import('python').find_installation(pure: false, required: get_option('python'))
if not python.found()
  subdir_done()
endif
if python.language_version().version_compare('<3.11')
  error('the Python package needs Python 3.11 or later')
endif

extension_sources = files(
  'src/arguments.c',
  'src/batches.c',
  'src/calls.c',
  'src/cbow.c',
  'src/color.c',
  'src/context.c',
  'src/dlpack.c',
  'src/file.c',
  'src/matrix.c',
  'src/memory.c',
  'src/module.c',
  'src/names.c',
  'src/operation.c',
  'src/stats.c',
  'src/value.c',
)

subdir('matslice')
