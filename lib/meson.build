subdir('base')
subdir('axis')
subdir('table')
subdir('layout')
subdir('backend')
subdir('cpu')
subdir('cuda')
subdir('stats')
subdir('memory')
subdir('runtime')
subdir('matrix')
subdir('ops')
subdir('io')
subdir('batches')
subdir('dlpack')
subdir('apps')

# Old systems lack the C++ runtime of a new compiler.
if get_option('wheel')
  library_deps += meson.get_compiler('cpp').find_library('stdc++', static: true)
endif

exports = meson.current_source_dir() / 'exports.map'
libraries = both_libraries('matslice', library_sources,
  c_args: library_args,
  cpp_args: library_args,
  include_directories: private_includes,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  link_language: 'cpp',
  # The threads of base/threads.c outlive every call, so their code must not be unloaded.
  link_args: ['-Wl,--version-script=' + exports, '-Wl,-z,nodelete'],
  link_depends: exports,
  version: meson.project_version(),
  install: true)

matslice = declare_dependency(
  include_directories: public_includes,
  link_with: libraries.get_shared_lib())
matslice_static = declare_dependency(
  include_directories: public_includes,
  link_with: libraries.get_static_lib(),
  dependencies: library_deps)
# What the program and the package link. Statically, they start sooner and need no rpath, but a wheel
# would hold the kernels of every GPU twice.
matslice_for_clients = get_option('wheel') ? [matslice, threads, libm] : [matslice_static]
meson.override_dependency('matslice', matslice)

# Given the library itself, Meson would also list what is loaded on first use. A static link would
# then need all that those bring, which Debian's libarchive-dev does not even install.
linked_deps = []
foreach part : library_deps
  if part not in loaded_deps
    linked_deps += part
  endif
endforeach
import('pkgconfig').generate(name: 'matslice',
  description: 'Dense and CSR matrices on a GPU, sliced at the speed of its memory',
  libraries: ['-L${libdir}', '-lmatslice'],
  libraries_private: [linked_deps, '-lstdc++'])
