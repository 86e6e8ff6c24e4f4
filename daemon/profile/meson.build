profile_sources = files(
  'breakdown.c',
  'by-key.c',
  'by-slot.c',
  'cgroups.c',
  'columns.c',
  'controller.c',
  'engine.c',
  'estimate.c',
  'fold.c',
  'governor.c',
  'heap.c',
  'high-water.c',
  'history.c',
  'host.c',
  'ledger.c',
  'marks.c',
  'order.c',
  'probe-cost.c',
  'profile-set.c',
  'profile.c',
  'remarks.c',
  'report-json.c',
  'report-net.c',
  'report.c',
  'row.c',
  'scope.c',
  'sheet.c',
  'snapshot.c',
  'span.c',
  'spec.c',
  'status.c',
  'sweep.c',
  'trace-json.c',
  'trace.c',
  'upkeep.c',
)

cc.has_header('uthash.h', required: true)

profile_dependencies = [libsystemd, probe, regions, report]
profile_lib = static_library('profile', profile_sources, dependencies: profile_dependencies)
profile = declare_dependency(link_with: profile_lib, dependencies: profile_dependencies)
