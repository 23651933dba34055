test_sources += files(
  'arrays_test.cc',
)
