test_sources += files('soak_test.cc', 'threads_test.cc')
if have_cuda
  test_sources += files('crowded_test.cc')
endif
