custom_target(
  'manual page',
  output: 'alloctrace.1',
  command: [find_program('manual-page'), command],
  capture: true,
  install: true,
  install_dir: (for_wheel ? data_folder / 'man' : get_option('mandir')) / 'man1',
)
install_data(
  'alloctrace.bash',
  rename: 'alloctrace',
  install_dir: data_folder / 'bash-completion/completions',
)
install_data(
  '_alloctrace',
  install_dir: data_folder / 'zsh' / (get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'),
)
install_data('../README.md', install_dir: data_folder / 'doc/alloctrace')
foreach folder : ['docs', 'examples']
  install_subdir('..' / folder, install_dir: data_folder / 'doc/alloctrace', exclude_directories: '__pycache__')
endforeach

if for_wheel
  subdir('wheel')
else
  import('pkgconfig').generate(
    name: 'alloctrace',
    description: 'Regions, pauses and pools for alloctrace. There is nothing to link.',
    subdirs: 'alloctrace',
    variables: 'preload=${prefix}/' + get_option('libdir') / 'liballoctrace.so',
  )
endif
