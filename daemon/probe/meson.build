probe_sources = files(
  'arena.c',
  'attachment.c',
  'calibration.c',
  'clock.c',
  'load.c',
  'probe.c',
  'row-table.c',
  'slot.c',
  'tasks.c',
  'trace-ring.c',
  'trial.c',
)

probe_lib = static_library('probe', probe_sources, probe_skeleton, dependencies: [common, counters, libbpf])
probe = declare_dependency(link_with: probe_lib, dependencies: [common, counters, libbpf])
