counters_sources = files(
  'catalogue.c',
  'counter-pool.c',
  'counter.c',
  'hardware.c',
  'health.c',
  'perf.c',
  'placement.c',
  'proof.c',
  'refusal.c',
  'slot.c',
)

counters_dependencies = [events]
counters_lib = static_library('counters', counters_sources, dependencies: counters_dependencies)
counters = declare_dependency(link_with: counters_lib, dependencies: counters_dependencies)
