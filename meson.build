project(
  'pmusys',
  'c',
  version: '0.2.0',
  license: ['GPL-2.0-or-later', 'LGPL-2.1-or-later'],
  meson_version: '>= 0.63',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

fs = import('fs')
cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPMUSYS_VERSION="@0@"'.format(meson.project_version()),
  '-DPMUSYS_PORTABLE=@0@'.format(get_option('portable').to_int()),
  '-Wshadow',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  language: 'c',
)

# Headers are included by their path from the top of the tree.
top_include = include_directories('.')

embed = find_program('tools/embed.py', native: true)

json_c = dependency('json-c')
libbpf = dependency('libbpf', version: '>= 1.1')
libm = cc.find_library('m')
libsystemd = dependency('libsystemd')

subdir('lib/util')
subdir('lib/syscalls')
subdir('lib/events')
subdir('lib/report')
subdir('lib/stacks')
subdir('lib/pmusys')
subdir('bpf')
subdir('daemon')
subdir('client')
subdir('conf')
subdir('systemd')
subdir('docs')

if get_option('tests')
  subdir('tests')
endif
