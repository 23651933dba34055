torch_files = ['__init__.py', '_dataset.py', '_direct.py', '_embedding.py', '_slice.py']
install_data(torch_files, install_dir: package_dir / 'torch', install_tag: 'python-runtime')
foreach name : torch_files
  package_parts += custom_target(input: name, output: name, build_by_default: true, command: link)
endforeach
