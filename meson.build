project('slipway', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DSLIPWAY_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wwrite-strings', '-Wvla', '-Wundef',
    '-Wpointer-arith', '-Wno-missing-field-initializers', '-fstack-protector-strong', '-fstack-clash-protection',
  ),
  language: 'c',
)
if cc.get_id() == 'clang' # it takes a variable that only has a cleanup attribute for unused
  add_project_arguments('-Wno-unused-variable', language: 'c')
endif
add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now'), language: 'c')
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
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
