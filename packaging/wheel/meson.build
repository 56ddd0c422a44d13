# What only the wheel installs.
install_subdir(
  '../../bindings/python/alloctrace',
  install_dir: import('python').find_installation().get_install_dir(),
  exclude_directories: '__pycache__',
)
configure_file(
  input: 'alloctrace.pc',
  output: 'alloctrace.pc',
  configuration: {'VERSION': meson.project_version()},
  install_dir: data_folder / 'pkgconfig',
)
# pip keeps a wheel's usual headers in a folder of Python's, where no compiler looks.
install_data(
  '../../preload/include/alloctrace/alloctrace.h',
  install_dir: get_option('datadir') / 'include/alloctrace',
)
