library_sources += files('batches.c', 'draws.c', 'loader.c', 'order.c', 'packer.c', 'windows.c')
