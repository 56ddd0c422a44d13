# Finds the compiler. If it or any library is missing, one error lists all that must be installed.
missing = []
if add_languages('c', native: false, required: false)
  cc = meson.get_compiler('c')
else
  missing += 'gcc libc6-dev'
endif
if not find_program('pkg-config', 'pkgconf', required: false).found()
  missing += 'pkg-config'
endif
can_search = missing.length() == 0

foreach name, package : {
  'capstone': 'libcapstone-dev',
  'glib-2.0': 'libglib2.0-dev',
  'libdw': 'libdw-dev',
  'libunwind-generic': 'libunwind-dev',
  'libxxhash': 'libxxhash-dev',
  'libzstd': 'libzstd-dev',
  'ncursesw': 'libncurses-dev',
  'yajl': 'libyajl-dev',
  'zlib': 'zlib1g-dev',
}
  if not can_search or not dependency(name, required: false, method: 'pkg-config').found()
    missing += package
  elif name in ['capstone', 'libxxhash', 'libzstd']
    # Meson would make do with a shared library, which the preload would force on the program.
    folder = dependency(name).get_variable('libdir')
    if not cc.find_library(name.replace('lib', ''), static: true, dirs: folder, required: false).found()
      missing += package
    endif
  endif
endforeach
foreach name : ['deflate', 'iberty']
  if not can_search or not cc.find_library(name, required: false).found()
    missing += 'lib@0@-dev'.format(name)
  endif
endforeach

if missing.length() > 0
  error(
    '\n'.join([
      'alloctrace cannot be built without these packages. On Debian or Ubuntu, run:',
      '    sudo apt-get install ' + ' '.join(missing),
      'Elsewhere install their equivalents, with the static libraries of Capstone, xxHash and zstd.',
      'Without root, put micromamba on the PATH, and run this in a clone of alloctrace:',
      '    scripts/package wheel && pip install build/dist/*.whl',
    ]),
  )
endif
