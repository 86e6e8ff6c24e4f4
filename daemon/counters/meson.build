libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h')

counters_lib = static_library('counters', files('cpus.c', 'machine.c'), dependencies: [common, libpfm])
counters = declare_dependency(link_with: counters_lib, dependencies: [common, libpfm])
