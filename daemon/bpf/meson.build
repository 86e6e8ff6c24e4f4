probe_sources = files(
  'attachment.c',
  'calibration.c',
  'clock.c',
  'load.c',
  'probe.c',
  'row-table.c',
  'sites.c',
  'stats-map.c',
  'tasks.c',
  'trace-ring.c',
  'trial.c',
)

probe_lib = static_library('probe', probe_sources, probe_skeleton, dependencies: [syscalls, counters, libbpf])
probe = declare_dependency(link_with: probe_lib, dependencies: [syscalls, counters, libbpf])
