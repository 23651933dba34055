support_sources = files(
  'buffers.cc',
  'calls.cc',
  'cpu_device.cc',
  'epochs.cc',
  'fixture.cc',
  'grid.cc',
  'operations.cc',
  'picks.cc',
  'population.cc',
  'random.cc',
  'rig.cc',
  'simulated_device.cc',
  'subject.cc',
  'values.cc',
)
if have_cuda
  support_sources += files('cuda_device.cc', 'cuda_pool.c')
  test_includes += include_directories('../..') # for kernels/
  test_deps += [cuda_headers, cuda_runtime]
  test_args += '-DMS_TEST_CUDA'
endif

test_support = static_library('matslice-test-support', support_sources,
  cpp_args: test_args,
  include_directories: test_includes,
  dependencies: test_deps,
  override_options: ['optimization=1'])
