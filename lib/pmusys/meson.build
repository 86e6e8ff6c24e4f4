pmusys_sources = files(
  'alarm.c',
  'bias.c',
  'choice.c',
  'group.c',
  'output.c',
  'process.c',
  'recorder.c',
  'set.c',
  'summary.c',
  'totals.c',
)
pmusys_core = static_library('pmusys-core', pmusys_sources, dependencies: [events, report])

# Both libraries are made of one object, which has only the parts of lib/ that it uses, and no global symbol
# but the API. So the static one cannot clash with a program's names.
pmusys_joined = custom_target(
  input: [pmusys_core, report_lib, events_lib, syscalls_lib, util_lib],
  output: 'joined.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-u,pmusys_begin,-u,pmusys_open', '-o', '@OUTPUT@', '@INPUT@'],
)
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
pmusys_object = custom_target(
  input: pmusys_joined,
  output: 'pmusys.o',
  command: [objcopy, '--wildcard', '--keep-global-symbol=pmusys_*', '@INPUT@', '@OUTPUT@'],
)

pmusys_needs = [libpfm, libm, dependency('threads')]
pmusys_static = static_library('pmusys', pmusys_object, dependencies: pmusys_needs, install: true)
pmusys_shared = shared_library(
  'pmusys',
  pmusys_object,
  version: meson.project_version(),
  dependencies: pmusys_needs,
  # A thread's destructor and a signal handler may run after a dlclose(). A lazy binding would be counted.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'pmusys.map', '-Wl,-z,nodelete,-z,now'],
  link_depends: 'pmusys.map',
  install: true,
)
pmusys_include = include_directories('.')

install_headers('pmusys.h')
import('pkgconfig').generate(
  pmusys_shared,
  name: 'libpmusys',
  filebase: 'pmusys',
  description: 'Performance counters around your own code',
  libraries_private: ['-lpfm', '-lm', '-pthread'],
)
