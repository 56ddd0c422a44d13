project(
  'alloctrace',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['warning_level=2', 'buildtype=debugoptimized'],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() != 'x86_64'
  error('alloctrace needs Linux on x86-64.')
endif
subdir('packaging/requirements')
if not cc.has_function('renameat2')
  error('alloctrace needs glibc 2.28 or newer.')
endif
dl = cc.find_library('dl')

add_project_arguments(
  '--std=gnu11', # older Mesons ignore a default c_std if project() names no language
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wmissing-prototypes',
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  language: 'c',
)

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

# pip installs a wheel's data at the top of the environment, and meson-python maps datadir to that.
for_wheel = get_option('wheel')
library_folder = for_wheel ? get_option('datadir') / get_option('libdir') : get_option('libdir')
data_folder = for_wheel ? get_option('datadir') / 'share' : get_option('datadir')

public_headers = include_directories('preload/include')

# Both products are defined here so that they lie at the top of the build folder.
subdir('preload')
subdir('analyzer')

# Whatever a preload links replaces the program's own copy. So it links libc alone: Capstone, zstd and
# xxHash are static and hidden, and libunwind is loaded into a namespace of its own.
if get_option('b_sanitize') == 'none'
  libunwind = dependency('libunwind-generic')
  libunwind_folder = get_option('libunwind_folder')
  if libunwind_folder == ''
    libunwind_folder = libunwind.get_variable('libdir')
  endif
  shared_library(
    'alloctrace',
    preload_sources,
    include_directories: [public_headers, 'preload'],
    c_args: [
      '-DLIBUNWIND_FOLDER="@0@"'.format(libunwind_folder),
      '-U_FILE_OFFSET_BITS', # these two would rename the functions that we define
      '-U_FORTIFY_SOURCE',
      '-falign-loops=32', # or the checks' loop costs a tenth more in some builds than in others
      '-fno-plt',
      '-fno-tree-slp-vectorize', # it would pass frames through memory
      '-fno-semantic-interposition',
    ],
    dependencies: [
      dependency('capstone', static: true, include_type: 'system'),
      dependency('libzstd', static: true),
      libunwind.partial_dependency(compile_args: true),
      dependency('libxxhash', static: true),
      dl,
    ],
    gnu_symbol_visibility: 'hidden',
    link_args: ['-Wl,--exclude-libs,ALL', '-Wl,--gc-sections', '-Wl,-z,now,-z,nodelete'],
    override_options: ['optimization=2', 'b_lto=false'],
    install: true,
    install_dir: library_folder,
  )
endif

command = executable(
  'alloctrace',
  analyzer_main,
  dependencies: analyzer,
  link_args: '-Wl,--export-dynamic-symbol=alloctrace_exempt',
  install: true,
)

# The command looks for the modules beside itself, or where they are installed.
bindings = meson.project_source_root() / 'bindings'
run_command('ln', '-sfn', bindings, meson.project_build_root() / 'bindings', check: true)
install_subdir(
  'bindings',
  install_dir: data_folder / 'alloctrace',
  strip_directory: true,
  exclude_directories: ['python/alloctrace/__pycache__'],
)

if get_option('b_sanitize') == 'none'
  subdir('packaging')
endif

if get_option('tests')
  executable('unit-tests', 'tests/unit/analyzer.c', dependencies: [analyzer, dependency('cmocka')])
  executable('snapshot-dump', 'tests/unit/snapshot_dump.c', dependencies: analyzer)
  executable('replay-driver', 'tests/unit/replay_driver.c', dependencies: analyzer)
endif

if get_option('tests') and get_option('b_sanitize') == 'none'
  patcher_sources = ['tests/unit/patcher.c']
  foreach folder, names : {
    'arch': ['decoder', 'instructions'],
    'base': ['late', 'maps', 'sys', 'threads'],
    'elf': ['detour', 'dynamic', 'eh_frame', 'image', 'link_maps', 'loader', 'patch', 'prologue', 'stubs'],
  }
    foreach name : names
      patcher_sources += 'preload' / folder / name + '.c'
    endforeach
  endforeach
  executable(
    'patcher',
    patcher_sources,
    include_directories: [public_headers, 'preload'],
    c_args: '-mno-red-zone',
    dependencies: [dependency('capstone', static: true, include_type: 'system'), dependency('threads'), dl],
  )
endif

if get_option('fuzz')
  foreach name : ['bundle', 'ir', 'julia_lines', 'names', 'trace']
    executable(
      'fuzz-' + name,
      'tests/fuzz' / name + '.c',
      dependencies: analyzer,
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
  foreach name : ['symbols', 'unwind']
    executable(
      'fuzz-' + name,
      'tests/fuzz' / name + '.c',
      'preload/base/pages.c',
      'preload/base/sys.c',
      'preload/sources/jit/symbol_formats.c',
      'preload/elf/cfi.c',
      'preload/elf/eh_frame.c',
      include_directories: 'preload',
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
endif
