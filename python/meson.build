python = import('python').find_installation(pure: false, required: get_option('python'))
python_headers = python.found() ? python.dependency(required: false) : python
have_python = python_headers.found() and python.language_version().version_compare('>=3.11')
if not have_python
  if get_option('python').enabled()
    error('the package needs Python 3.11 or later, and its headers: install python3-dev')
  endif
  subdir_done()
endif

extension_sources = files(
  'src/arguments.c',
  'src/batches.c',
  'src/buffer.c',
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
  'src/table.c',
  'src/value.c',
)

subdir('matslice')
