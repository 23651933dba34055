python = import('python').find_installation(pure: false, required: get_option('python'))
python_headers = python.found() ? python.dependency(required: false) : python
have_python = python_headers.found() and python.language_version().version_compare('>=3.11')
if not get_option('python').require(have_python, error_message:
    'the package needs Python 3.11 or later and its headers, which python3-dev has').allowed()
  subdir_done()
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
