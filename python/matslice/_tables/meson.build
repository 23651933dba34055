table_files = ['__init__.py', 'column.py', 'convert.py', 'table.py']
install_data(table_files, install_dir: package_dir / '_tables', install_tag: 'python-runtime')
foreach name : table_files
  package_parts += custom_target(input: name, output: name, build_by_default: true, command: link)
endforeach
