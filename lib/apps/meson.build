# Each application adds its own sources.
subdir('cbow')
subdir('color')
