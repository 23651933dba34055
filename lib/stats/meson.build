library_sources += files(
  'merge.c',
  'meter.c',
  'nvtx.c',
  'process_dump.c',
  'recorder.c',
  'report/comparison.c',
  'report/render.c',
  'report/report.c',
  'report/table.c',
  'report/text.c',
  'snapshot.c',
  'systemds.c',
  'timer.c',
)

if json.found()
  library_sources += files('dump_read.c', 'dump_write.c', 'json.c', 'trace.c')
  library_deps += json
else
  library_sources += files('without_json.c')
endif

if have_cuda
  library_args += '-DMS_HAVE_NVTX'
  library_deps += cuda_headers
endif
