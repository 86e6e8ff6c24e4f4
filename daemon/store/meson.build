cc.has_header('uthash.h', required: true)

store_sources = files(
  'breakdown.c',
  'cgroups.c',
  'fold.c',
  'high-water.c',
  'recent.c',
  'marks.c',
  'row.c',
  'snapshot.c',
  'stacks.c',
  'sweep.c',
  'timer-rows.c',
  'totals.c',
)

store_dependencies = [containers, probe]
store_lib = static_library('store', store_sources, dependencies: store_dependencies)
store = declare_dependency(link_with: store_lib, dependencies: store_dependencies)
