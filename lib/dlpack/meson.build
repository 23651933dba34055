library_sources += files('export.c', 'import.c', 'tensor.c')
