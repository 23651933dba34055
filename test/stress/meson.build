test_sources += files('collections_test.cc', 'soak_test.cc', 'threads_test.cc')
if have_cuda
  test_sources += files('crowded_test.cc')
endif
