# Each application adds its own sources.
