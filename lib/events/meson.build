libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

events_sources = files(
  'cpu-model.c',
  'cpus.c',
  'event.c',
  'generic.c',
  'machine.c',
  'meaning.c',
  'parse-attr.c',
  'parse-event.c',
  'parse-list.c',
  'parse-pmu.c',
  'parser.c',
  'pmu.c',
  'terms.c',
  'vendor.c',
)

events_dependencies = [util, libpfm]
events_lib = static_library('events', events_sources, dependencies: events_dependencies)
events = declare_dependency(link_with: events_lib, dependencies: events_dependencies)
