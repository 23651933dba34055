package_dir = python.get_install_dir() / 'matslice'
package_files = [
  '__init__.py',
  '_arrays.py',
  '_base.py',
  '_batches.py',
  '_call.py',
  '_context.py',
  '_core.pyi',
  '_create.py',
  '_errors.py',
  '_exchange.py',
  '_export.py',
  '_files.py',
  '_functions.py',
  '_indexing.py',
  '_lease.py',
  '_matrix.py',
  '_names.py',
  '_reduce.py',
  '_stats.py',
  '_streams.py',
  '_tokens.py',
  '_write.py',
  'dask.py',
  'py.typed',
]
install_data(package_files, install_dir: package_dir, install_tag: 'python-runtime')

# Not python.extension_module, which knows the limited API only from Meson 1.3.
package_parts = [shared_module('_core', extension_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030b0000',
  dependencies: [matslice_for_clients, python_headers.as_system()],
  gnu_symbol_visibility: 'hidden',
  link_language: 'cpp',
  link_args: ['-Wl,-Bsymbolic', '-Wl,--version-script=' + exports],
  link_depends: exports,
  install: true,
  install_dir: package_dir,
  install_tag: 'python-runtime')]

# With links to the sources beside the extension, the build folder's python/ can be imported from.
link = ['ln', '-sfr', '@INPUT@', '@OUTPUT@']
foreach name : package_files
  package_parts += custom_target(input: name, output: name, build_by_default: true, command: link)
endforeach
subdir('_apps')
subdir('_chunk')
subdir('_tables')
subdir('torch')
alias_target('package', package_parts)
