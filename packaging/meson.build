data = get_option('datadir')

custom_target(
  'manual page',
  output: 'alloctrace.1',
  command: [find_program('manual-page'), command],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
install_data('alloctrace.bash', rename: 'alloctrace', install_dir: data / 'bash-completion/completions')
install_data(
  '_alloctrace',
  install_dir: data / 'zsh' / (get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'),
)
install_data('../README.md', install_dir: data / 'doc/alloctrace')
foreach folder : ['docs', 'examples']
  install_subdir('..' / folder, install_dir: data / 'doc/alloctrace', exclude_directories: '__pycache__')
endforeach

import('pkgconfig').generate(
  name: 'alloctrace',
  description: 'Regions, pauses and pools for alloctrace. There is nothing to link.',
  subdirs: 'alloctrace',
  variables: 'preload=${prefix}/' + get_option('libdir') / 'liballoctrace.so',
)
