# HDF5 and libarchive bring dozens of other libraries, so they are loaded on first use. This makes
# hdf5_library and archive_library, the dependencies that stand for them.
generate = [import('python').find_installation(), files('generate.py')]
stand_ins = []
loaded_deps = []
foreach name, library : {
    'hdf5': [hdf5, 'hdf5', ['hdf5.h'], hdf5_sources],
    'archive': [archive, 'libarchive', ['archive.h', 'archive_entry.h'], archive_sources]}
  stand_in = library[0]
  if stand_in.found()
    generated = custom_target(name + '_library',
      input: library[3],
      output: [name + '_library.h', name + '_library.c'],
      command: [generate, '--name', name, '--package', library[1], '--includes', library[2],
                '--sources', '@INPUT@', '--outputs', '@OUTPUT@', '--compiler', cc.cmd_array()[-1],
                get_option('link_formats') ? ['--linked'] : []],
      env: {'PKG_CONFIG_PATH': ':'.join(get_option('pkg_config_path'))})
    stand_ins += generated
    library_sources += generated
    library_args += '-I' + meson.current_build_dir()
    if not get_option('link_formats')
      stand_in = stand_in.partial_dependency(compile_args: true, includes: true)
      loaded_deps += stand_in
    endif
  endif
  set_variable(name + '_library', stand_in)
endforeach
if stand_ins.length() > 0
  alias_target('generated-sources', stand_ins)
endif
