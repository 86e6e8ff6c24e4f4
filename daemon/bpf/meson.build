probe_sources = files(
  'attachment.c',
  'bias.c',
  'calibration.c',
  'clock.c',
  'cost.c',
  'kernel-features.c',
  'probe.c',
  'row-table.c',
  'settings.c',
  'sites.c',
  'skeleton.c',
  'stack-ring.c',
  'stats-map.c',
  'tasks.c',
  'trace-ring.c',
  'tracepoints.c',
  'trial.c',
)

probe_lib = static_library('probe', probe_sources, probe_skeleton, dependencies: [counters, libbpf, regions, report])
probe = declare_dependency(link_with: probe_lib, dependencies: [counters, libbpf, regions, report])
