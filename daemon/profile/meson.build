profile_sources = files(
  'budget.c',
  'columns.c',
  'demand.c',
  'engine.c',
  'host.c',
  'policy.c',
  'profile-set.c',
  'profile.c',
  'region-guard.c',
  'scope.c',
  'spec.c',
  'trace-json.c',
  'trace.c',
  'upkeep.c',
)

profile_dependencies = [libsystemd, sampler]
profile_lib = static_library('profile', profile_sources, dependencies: profile_dependencies)
profile = declare_dependency(link_with: profile_lib, dependencies: profile_dependencies)
