report_sources = files(
  'keys.c',
)

report_dependencies = [util]
report_lib = static_library('report', report_sources, dependencies: report_dependencies)
report = declare_dependency(link_with: report_lib, dependencies: report_dependencies)
