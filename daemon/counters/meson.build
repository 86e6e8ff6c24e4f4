libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

counters_sources = files(
  'catalogue.c',
  'counter-pool.c',
  'counter.c',
  'cpus.c',
  'event.c',
  'generic.c',
  'hardware.c',
  'health.c',
  'machine.c',
  'parse-attr.c',
  'parse-event.c',
  'parse-list.c',
  'parse-pmu.c',
  'parser.c',
  'perf.c',
  'pmu.c',
  'slot.c',
  'terms.c',
  'vendor.c',
)

counters_lib = static_library('counters', counters_sources, dependencies: [common, libpfm])
counters = declare_dependency(link_with: counters_lib, dependencies: [common, libpfm])
