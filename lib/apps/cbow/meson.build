library_sources += files(
  'corpus.c',
  'feed.c',
  'lexicon.c',
  'nearest.c',
  'passages.c',
  'sampler.c',
  'scan.c',
  'train.c',
  'vector_read.c',
  'vector_write.c',
  'vocabulary.c',
)
