library_sources += files(
  'meter.c',
  'nvtx.c',
  'recorder.c',
  'render.c',
  'snapshot.c',
  'table.c',
  'text.c',
  'timer.c',
)

if json.found()
  library_sources += files('dump_write.c', 'json.c', 'trace.c')
  library_deps += json
else
  library_sources += files('without_json.c')
endif

if have_cuda
  library_args += '-DMS_HAVE_NVTX'
  library_deps += cuda_headers
endif
