# nvcc runs through a generator rather than as a Meson language: that works with every Meson since
# 1.0, and keeps .cu files out of the compilation database, where clang-tidy would stumble on them.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if not have_cuda
  subdir_done()
endif

nvcc_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if nvcc_version.version_compare('<12.0')
  error('@0@ is from CUDA @1@, and the GPU backend needs CUDA 12 or later: put a newer nvcc on the '
        .format(nvcc.full_path(), nvcc_version) + 'PATH, or build for the CPU with -Dcuda=disabled')
endif

# For each GPU of this machine, the highest compute capability that nvcc has and that it runs.
gpu_archs = get_option('gpu_archs')
nvidia_smi = find_program('nvidia-smi', required: false)
if gpu_archs.length() == 0 and nvidia_smi.found()
  query = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
  cards = query.returncode() == 0 ? query.stdout().replace('.', '').split() : []
  known = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
  highest = []
  foreach capability : range(75, 200)
    highest = 'compute_@0@'.format(capability) in known ? [capability.to_string()] : highest
    if capability.to_string() in cards and highest[0] not in gpu_archs
      gpu_archs += highest
    endif
  endforeach
endif
if gpu_archs.length() == 0
  gpu_archs = ['80', '90']
endif

fs = import('fs')
cuda_root = fs.parent(fs.parent(
  run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip()))
# NVIDIA's toolkit has include and lib64 at its top, and conda-forge's has them below targets.
cuda_target = cuda_root / 'targets' / host_machine.cpu_family() + '-linux'
cuda_root = fs.is_dir(cuda_root / 'lib64') or not fs.is_dir(cuda_target) ? cuda_root : cuda_target
cuda_library_dir = cuda_root / (fs.is_dir(cuda_root / 'lib64') ? 'lib64' : 'lib')
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])
cuda_runtime = [
  cc.find_library('cudart_static', static: true, dirs: cuda_library_dir),
  cc.find_library('rt'),
]

nvcc_args = ['-std=c++17', '-O3', '-DNDEBUG', '-lineinfo', '--expt-relaxed-constexpr',
             '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra',
             '-I' + meson.project_source_root() / 'include',
             '-I' + meson.project_source_root() / 'lib',
             '-I' + meson.project_source_root()]
if nvcc_version.version_compare('>=12.8')
  nvcc_args += '--compress-mode=size'
endif
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif
foreach arch : gpu_archs
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(gpu_archs[-1])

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
  'packed/pack.cu',
  'packed/unpack.cu',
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
