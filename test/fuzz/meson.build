fuzz_sources = files('checks.cc', 'main.cc', 'matrix_targets.cc', 'script.cc', 'text_targets.cc')
if archive.found()
  fuzz_sources += files('npz_target.cc')
endif
if json.found() and isal.found()
  fuzz_sources += files('folder_targets.cc')
endif
if deflate.found()
  fuzz_sources += files('matslice_target.cc')
endif
if hdf5.found()
  fuzz_sources += files('hdf5_target.cc')
endif

# `./dev fuzz` instruments the whole build. In any other, the program only replays files.
fuzzing = get_option('cpp_args').contains('-fsanitize=fuzzer-no-link')

executable('matslice-fuzz', fuzz_sources, selection_sources,
  cpp_args: fuzzing ? ['-DMS_LIBFUZZER'] : [],
  link_args: fuzzing ? ['-fsanitize=fuzzer'] : [],
  include_directories: [private_includes, tool_includes],
  dependencies: [matslice_static, archive, hdf5],
  override_options: ['optimization=1'])
