# nvcc runs through a generator rather than as a Meson language: that works with every Meson since
# 1.0, and keeps .cu files out of the compilation database, where clang-tidy would stumble on them.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  subdir_done()
endif

fs = import('fs')
cuda_root = fs.parent(fs.parent(
  run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip()))
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
cuda_runtime = [
  cc.find_library('cudart_static', static: true, dirs: [cuda_root / 'lib64', cuda_root / 'lib']),
  cc.find_library('dl'),
  cc.find_library('rt'),
]

nvcc_args = ['-std=c++17', '-O3', '-DNDEBUG', '-lineinfo', '--expt-relaxed-constexpr',
             '--compress-mode=size',
             '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra',
             '-I' + meson.project_source_root() / 'include',
             '-I' + meson.project_source_root() / 'lib',
             '-I' + meson.project_source_root()]
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif
foreach arch : get_option('gpu_archs')
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(get_option('gpu_archs')[-1])

# Turns .cu files into objects: compile_cuda.process('name.cu').
ccache = find_program('ccache', required: false)
compile_cuda = generator(ccache.found() ? ccache : nvcc,
  output: '@BASENAME@.o',
  depfile: '@BASENAME@.d',
  arguments: (ccache.found() ? [nvcc.full_path()] : []) + nvcc_args +
             ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

library_sources += compile_cuda.process(
  'apps/cbow.cu',
  'apps/color_in_order.cu',
  'apps/color_rounds.cu',
  'apps/graph.cu',
  'common/device_wide.cu',
  'common/indices.cu',
  'common/sequence.cu',
  'reduce/reduce.cu',
  'reduce/reduce_columns.cu',
  'reduce/reduce_rows.cu',
  'reduce/vector_product.cu',
  'scatter/assign.cu',
  'scatter/assign_csr.cu',
  'scatter/resident_sort.cu',
  'scatter/scatter.cu',
  'scatter/scatter_atomics.cu',
  'scatter/scatter_fold.cu',
  'scatter/scatter_sort.cu',
  'slice/slice.cu',
  'slice/slice_cells.cu',
  'slice/slice_copy.cu',
  'slice/slice_csr.cu',
  'slice/slice_listed.cu',
  'slice/slice_narrow.cu',
  'slice/slice_rows.cu',
  'slice/slice_runs.cu',
  'slice/sort_rows.cu',
  'slice/top_k.cu',
  'slice/transpose.cu',
  'slice/transpose_csr.cu',
  'slice/transpose_tiles.cu',
)
