project('rekindle', 'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', language: 'c')
add_project_arguments(cc.get_supported_arguments(
  '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wundef', '-Wvla',
  '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wno-format-truncation', '-fno-plt',
), language: 'c')

# Relative, so that an installed tree can be moved.
plugins_from_bindir = run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir') / 'rekindle', check: true,
).stdout().strip()
add_project_arguments('-DRK_PLUGINS_FROM_BINDIR="@0@"'.format(plugins_from_bindir), language: 'c')
add_project_arguments('-DRK_VERSION="@0@"'.format(meson.project_version()), language: 'c')

cjson = dependency('libcjson', include_type: 'system')
crypto = dependency('libcrypto')
threads = dependency('threads')

# All that a plugin sees.
plugin_api = declare_dependency(include_directories: 'include', dependencies: cjson)

subdir('src')
rekindle = executable('rekindle', cli_sources, dependencies: host, export_dynamic: true, install: true)
subdir('plugins')
# Not a .so, which would be taken for a plugin.
shared_module('web', 'src/web/server.c',
  name_suffix: 'module',
  include_directories: 'src',
  dependencies: [plugin_api, dependency('libmicrohttpd')],
  kwargs: plugin_options,
)
subdir('contrib')
if get_option('tests')
  subdir('tests')
endif

install_subdir('include/rekindle', install_dir: get_option('includedir'))
install_data('conf/rekindle.yaml', install_dir: get_option('datadir') / 'doc/rekindle/examples')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/rekindle', strip_directory: true)
import('pkgconfig').generate(
  name: 'rekindle',
  description: 'Headers for plugins of rekindle',
  requires: 'libcjson',
  variables: {'plugindir': '${prefix}' / get_option('libdir') / 'rekindle'},
)
