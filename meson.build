project('slipway', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
if not cc.version().version_compare(cc.get_id() == 'clang' ? '>= 22' : '>= 16')
  error('slipway needs GCC 16 or clang 22, and this is @0@ @1@. Name another compiler with CC.'.format(
    cc.get_id(), cc.version()))
endif
add_project_arguments(
  '--std=gnu23', # c_std takes this value only from Meson 1.4
  '-D_GNU_SOURCE',
  '-DSLIPWAY_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wwrite-strings', '-Wvla', '-Wundef',
    '-Wpointer-arith', '-Wduplicated-cond', '-Wlogical-op', '-Wno-missing-field-initializers',
    '-fstack-protector-strong', '-fstack-clash-protection', '-fstrict-flex-arrays=3',
  ),
  language: 'c',
)
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now', '-Wl,--build-id'), language: 'c')
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif

libraries = [dependency('threads'), cc.find_library('m')]
foreach name : ['glib-2.0', 'libcjson', 'libcurl', 'ncursesw', 'openssl', 'sqlite3', 'yaml-0.1', 'zlib']
  libraries += dependency(name, include_type: 'system')
endforeach
headers = include_directories('include')

# Each module adds its own files.
sources = []
asset_files = []
foreach module : ['base', 'store', 'cloud', 'userdata', 'engine', 'reconcile', 'operations', 'console', 'cli']
  subdir('src' / module)
endforeach
subdir('themes')

sources += custom_target('assets',
  input: asset_files,
  output: 'assets.c',
  command: [find_program('scripts/embed-assets'), asset_files],
  capture: true,
)
core = declare_dependency(
  link_with: static_library('slipway', sources, include_directories: headers, dependencies: libraries),
  include_directories: headers,
  dependencies: libraries,
)

slipway = executable('slipway', 'src/main.c', dependencies: core, install: true)
subdir('src/sandbox')
executable('slipway-sandbox', sandbox_sources,
  dependencies: [core, dependency('libmicrohttpd', include_type: 'system')],
  install: true,
)
subdir('man')
subdir('completions')
subdir('deploy')
# The themes are compiled in; these copies are for starting one's own.
install_subdir('themes', install_dir: get_option('datadir') / 'slipway', exclude_files: 'meson.build')
install_subdir('examples', install_dir: get_option('datadir') / 'doc/slipway')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/slipway')
install_data('README.md', install_dir: get_option('datadir') / 'doc/slipway')
if get_option('tests')
  subdir('tests')
endif
