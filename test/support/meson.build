support_sources = files(
  'buffers.cc',
  'calls.cc',
  'collection.cc',
  'devices/cpu_device.cc',
  'devices/simulated_device.cc',
  'epochs.cc',
  'fixture.cc',
  'grid.cc',
  'harness.cc',
  'operations.cc',
  'packing.c',
  'population.cc',
  'random.cc',
  'recipe.cc',
  'selections.cc',
  'subject.cc',
  'values.cc',
)
if have_cuda
  support_sources += files('devices/cuda_device.cc', 'devices/cuda_pool.c')
  test_includes += include_directories('../..') # for kernels/
  test_deps += [cuda_headers, cuda_runtime]
  test_args += '-DMS_TEST_CUDA'
endif

test_support = static_library('matslice-test-support', support_sources,
  cpp_args: test_args,
  include_directories: test_includes,
  dependencies: test_deps,
  override_options: ['optimization=1'])
