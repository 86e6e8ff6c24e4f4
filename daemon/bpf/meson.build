probe_sources = files(
  'attachment.c',
  'calibration/bias.c',
  'calibration/calibration.c',
  'calibration/cost.c',
  'calibration/trap-trial.c',
  'calibration/trial.c',
  'clock.c',
  'kernel-features.c',
  'kernel-needs.c',
  'probe.c',
  'programs.c',
  'row-table.c',
  'settings.c',
  'sites.c',
  'skeleton.c',
  'stack-ring.c',
  'stats-map.c',
  'tasks.c',
  'trace-ring.c',
  'tracepoints.c',
)

probe_lib = static_library('probe', probe_sources, probe_skeleton, dependencies: [counters, libbpf, regions, report])
probe = declare_dependency(link_with: probe_lib, dependencies: [counters, libbpf, regions, report])
