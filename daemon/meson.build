subdir('containers')
subdir('counters')
subdir('regions')
subdir('bpf')
subdir('store')
subdir('stacks')
subdir('profile')
subdir('report')
subdir('history')
subdir('doctor')
subdir('web')

# Everything but main(), so that the tests and fuzzers can link it.
service_sources = files(
  'api/access.c',
  'api/input/body.c',
  'api/input/field.c',
  'api/history.c',
  'api/lease.c',
  'api/metrics.c',
  'api/pages.c',
  'api/input/parameters.c',
  'api/peer.c',
  'api/procfs.c',
  'api/profiles.c',
  'api/report-stream.c',
  'api/reports.c',
  'api/request.c',
  'api/routes.c',
  'api/status.c',
  'api/input/target.c',
  'api/traces.c',
  'arguments.c',
  'config/address.c',
  'config/build.c',
  'config/draft.c',
  'config/group.c',
  'config/ini.c',
  'config/load.c',
  'config/settings.c',
  'http/clients.c',
  'http/connection.c',
  'http/http.c',
  'http/listener.c',
  'http/refusals.c',
  'http/server.c',
  'log.c',
  'manager.c',
  'reload.c',
  'socket-file.c',
)

cc.has_header('utlist.h', required: true)

service_dependencies = [history, stacks, web, libsystemd, dependency('libmicrohttpd', version: '>= 0.9.75')]
service = declare_dependency(
  link_with: static_library('service', service_sources, inspect_sources, dependencies: service_dependencies),
  dependencies: service_dependencies,
)

pmusysd = executable('pmusysd', 'main.c', dependencies: service, install: true, install_dir: get_option('sbindir'))
