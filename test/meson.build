gtest = dependency('gtest_main', required: get_option('tests'), include_type: 'system')
gmock = dependency('gmock', required: get_option('tests'), include_type: 'system')
if not gtest.found() or not gmock.found()
  subdir_done()
endif

test_includes = [private_includes, include_directories('.')]
test_deps = [matslice_static, gtest, gmock]
test_args = optional_part_args

# Each folder adds its own.
test_sources = []

subdir('support')
subdir('core')
subdir('cbow')
subdir('stress')
subdir('fuzz')

# The loops that matter are in the library and in support/, and GoogleTest is slow to optimise.
test_program = executable('matslice-test', test_sources,
  cpp_args: test_args,
  include_directories: test_includes,
  dependencies: test_deps,
  link_with: test_support,
  override_options: ['optimization=0'])
test('matslice', test_program, timeout: 600)
