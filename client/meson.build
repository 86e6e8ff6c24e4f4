client_dependencies = [common, dependency('ncursesw'), dependency('smartcols')]

# Everything but main(), so that the tests and fuzzers can link it.
client_sources = files(
  'connection.c',
  'csv.c',
  'diff/change.c',
  'diff/comparison.c',
  'diff/diff.c',
  'diff/mismatch.c',
  'diff/print-data.c',
  'diff/print-text.c',
  'diff/rule.c',
  'diff/statistics.c',
  'doctor.c',
  'format.c',
  'inspect.c',
  'json-read.c',
  'list-events.c',
  'list-syscalls.c',
  'list.c',
  'mark.c',
  'options.c',
  'output.c',
  'own-profile.c',
  'private-daemon.c',
  'program.c',
  'report-read.c',
  'report.c',
  'request.c',
  'table.c',
  'top/columns.c',
  'top/draw-detail.c',
  'top/draw-list.c',
  'top/draw.c',
  'top/input.c',
  'top/page.c',
  'top/screen.c',
  'top/source.c',
  'top/top.c',
  'top/usage.c',
  'unit.c',
  'wrap.c',
)

client_lib = static_library(
  'client',
  client_sources,
  c_args: '-DPMUSYSD_PATH="@0@"'.format(get_option('prefix') / get_option('sbindir') / 'pmusysd'),
  dependencies: client_dependencies,
)
client = declare_dependency(link_with: client_lib, dependencies: client_dependencies)

pmusys = executable('pmusys', 'main.c', dependencies: client, install: true)
