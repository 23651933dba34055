test_sources += files(
  'corpus_test.cc',
  'texts.cc',
  'train_test.cc',
)
