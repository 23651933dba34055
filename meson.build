project('matslice', 'c', 'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=3', 'buildtype=release',
                    'b_ndebug=if-release'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', language: ['c', 'cpp'])
# A fused multiply-add would round once where the kernels round twice, and values of any type are
# moved as integers of their width.
add_project_arguments('-Wconversion', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
                      '-ffp-contract=off', '-fno-strict-aliasing', language: 'c')
# Loops may be marked `omp simd`, which needs no runtime. A loop that chooses between floating-point
# results vectorises only if computing both cannot trap; that changes no result.
add_project_arguments('-fopenmp-simd', '-fno-trapping-math', language: 'c')

public_includes = include_directories('include')
private_includes = [public_includes, include_directories('lib')]

threads = dependency('threads')
openmp = dependency('openmp', language: 'c', required: get_option('benchmark'))
libm = cc.find_library('m')
zlib = dependency('zlib', required: get_option('zlib'))
json = dependency('json-c', required: get_option('json'), include_type: 'system')
archive = dependency('libarchive', method: 'pkg-config', required: get_option('archive'),
                     include_type: 'system')
hdf5 = dependency('hdf5', method: 'pkg-config', required: get_option('hdf5'), include_type: 'system')
lzf = dependency('liblzf', required: get_option('lzf'), include_type: 'system')
deflate = dependency('libdeflate', required: get_option('deflate'), include_type: 'system')
zstd = dependency('libzstd', required: get_option('zstd'), include_type: 'system')
blosc = dependency('blosc', required: get_option('blosc'), include_type: 'system')
lz4 = dependency('liblz4', required: get_option('lz4'), include_type: 'system')
isal = dependency('libisal', required: get_option('isal'), include_type: 'system')
png = dependency('libpng', required: get_option('png'), include_type: 'system')

# Each folder of the library adds its own.
library_sources = []
library_deps = [threads, libm, cc.find_library('dl'), cc.find_library('iconv', required: false)]
library_args = ['-DMS_VERSION="@0@"'.format(meson.project_version())]

subdir('kernels')
subdir('lib')
subdir('tools')
subdir('python')
subdir('java')
subdir('cmake')
subdir('test')

# Defined here, so that it is build/matslice.
executable('matslice', program_sources,
  include_directories: tool_includes,
  dependencies: matslice_for_clients,
  link_language: 'cpp',
  install: true,
  install_tag: 'bin')

install_subdir('include/matslice', install_dir: get_option('includedir'))

summary({'CUDA': have_cuda, 'Python': have_python, 'Java': have_java,
         'zlib': zlib.found(), 'json': json.found(),
         'archive': archive.found(), 'hdf5': hdf5.found(), 'lzf': lzf.found(),
         'deflate': deflate.found(), 'zstd': zstd.found(), 'blosc': blosc.found(),
         'lz4': lz4.found(), 'isal': isal.found(), 'png': png.found()},
        bool_yn: true)
foreach package, part : {'zlib1g-dev': zlib, 'libjson-c-dev': json, 'libarchive-dev': archive,
                         'libhdf5-dev': hdf5, 'liblzf-dev': lzf, 'libdeflate-dev': deflate,
                         'libzstd-dev': zstd, 'libblosc-dev': blosc, 'liblz4-dev': lz4,
                         'libisal-dev': isal, 'libpng-dev': png}
  if not part.found()
    message('some file formats are left out: for those, install', package)
  endif
endforeach
