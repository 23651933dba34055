# The manual as a site, which `./dev docs` renders.
site_name: matslice
use_directory_urls: false
hooks: [tools/site/hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            filters: ["!^_", "^__(getitem|setitem|iter|len|matmul)__$"]
            heading_level: 2
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Overview: index.md
  - install.md
  - Tutorial: tutorial.md
  - Matrices and files:
      - python.md
      - cli.md
      - formats.md
      - text-files.md
      - many-files.md
      - tables.md
      - packed.md
  - Training:
      - batches.md
      - pytorch.md
      - sharing.md
  - Other runtimes:
      - embedding.md
      - c-api.md
      - dask.md
  - Applications:
      - cbow.md
      - coloring.md
  - Speed and limits:
      - statistics.md
      - memory.md
      - performance.md
      - limits.md
  - The project:
      - changelog.md
      - matslice-file.md
      - architecture.md
      - contributing.md
