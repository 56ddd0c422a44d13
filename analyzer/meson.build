analyzer_sources = files(
  'cli/launch.c',
  'cli/options.c',
  'cli/preload.c',
  'cli/record.c',
  'cli/report.c',
  'cli/run.c',
  'cli/source.c',
  'cli/tree.c',
  'numbers.c',
  'profile/blocks.c',
  'profile/functions.c',
  'profile/health.c',
  'profile/lines.c',
  'profile/paths.c',
  'profile/profile.c',
  'profile/ranges.c',
  'profile/replay.c',
  'profile/rows.c',
  'runtimes/native.c',
  'runtimes/runtimes.c',
  'runtimes/rust.c',
  'symbols/debug_info.c',
  'symbols/names.c',
  'symbols/object.c',
  'symbols/spans.c',
  'symbols/symbolizer.c',
  'trace/catalog.c',
  'trace/events.c',
  'trace/family.c',
  'trace/trace.c',
  'views/json.c',
  'views/report_json.c',
  'views/report_text.c',
  'views/source.c',
  'views/terminal.c',
  'views/text.c',
  'views/tree.c',
)
analyzer_main = files('cli/main.c')

analyzer_libraries = [
  dependency('glib-2.0', version: '>= 2.70'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('yajl'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'),
  xxhash_headers,
]
analyzer_headers = [public_headers, include_directories('.')]
analyzer_arguments = [
  '-DHAVE_DECL_BASENAME',
  '-DALLOCTRACE_VERSION="@0@"'.format(meson.project_version()),
  '-DALLOCTRACE_LIBDIR="@0@"'.format(get_option('libdir')),
  '-DALLOCTRACE_INSTALLED_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
]

analyzer = declare_dependency(
  link_with: static_library(
    'analyzer',
    analyzer_sources,
    c_args: analyzer_arguments,
    include_directories: analyzer_headers,
    dependencies: analyzer_libraries,
  ),
  compile_args: analyzer_arguments,
  include_directories: analyzer_headers,
  dependencies: analyzer_libraries,
)
