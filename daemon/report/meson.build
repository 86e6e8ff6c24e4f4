reporting_sources = files(
  'account.c',
  'build.c',
  'by-key.c',
  'by-site.c',
  'estimate.c',
  'figures.c',
  'filter.c',
  'losses.c',
  'net.c',
  'remarks.c',
  'stacks.c',
  'status.c',
  'table.c',
  'time-range.c',
)

reporting_dependencies = [profile]
reporting_lib = static_library('reporting', reporting_sources, dependencies: reporting_dependencies)
reporting = declare_dependency(link_with: reporting_lib, dependencies: reporting_dependencies)
