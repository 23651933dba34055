library_sources += files(
  'allowance.c',
  'bands.c',
  'bytes.c',
  'contents.c',
  'csv_dialect.c',
  'csv_fields.c',
  'csv_read.c',
  'csv_write.c',
  'disk_file.c',
  'edges.c',
  'file.c',
  'file_write.c',
  'formats.c',
  'heap.c',
  'libsvm.c',
  'lines.c',
  'mtx.c',
  'names.c',
  'npy.c',
  'npy_header.c',
  'numbers.c',
  'numbers_shim.cc',
  'sink.c',
  'stats_file.c',
  'text.c',
  'triplets.c',
)

optional_parts = {
  'ZLIB': [zlib, []],
  'JSON': [json, files('systemds.c')],
  'ARCHIVE': [archive, files('npz_read.c', 'npz_write.c')],
  'HDF5': [hdf5, files('h5_access.c', 'h5_file.c', 'h5_names.c', 'h5_read.c', 'h5_storage.c',
                       'h5ad_write.c')],
  'LZF': [lzf, []],
  'PNG': [png, files('png.c')],
}
foreach name, part : optional_parts
  if part[0].found()
    library_deps += part[0]
    library_sources += part[1]
    library_args += '-DMS_HAVE_' + name
  endif
endforeach
