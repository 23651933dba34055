if not have_cuda
  library_sources += files('absent.c')
  subdir_done()
endif

library_sources += files(
  'backend.c',
  'device.c',
  'handles.c',
  'jobs.c',
  'product_dense.c',
  'product_sparse.c',
  'transfers.c',
  'vendor.c',
)
library_deps += [cuda_headers, cuda_runtime]
library_args += ['-I' + meson.project_source_root(),
                 '-DMS_GPU_ARCHS="@0@"'.format(','.join(gpu_archs)),
                 '-DMS_CUDA_LIBRARY_DIR="@0@"'.format(cuda_library_dir)]
