report_sources = files(
  'divide.c',
  'keys.c',
  'members.c',
  'merge.c',
  'pool.c',
  'read.c',
  'report.c',
  'sort.c',
  'stacks.c',
  'write.c',
)

report_dependencies = [syscalls]
report_lib = static_library('report', report_sources, dependencies: report_dependencies)
report = declare_dependency(link_with: report_lib, dependencies: report_dependencies)
