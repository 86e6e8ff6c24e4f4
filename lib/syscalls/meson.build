syscalls_sources = files(
  'errno-name.c',
  'syscall-ops.c',
  'syscall-set.c',
  'syscall-table.c',
  'syscall-traits.c',
)

syscalls_dependencies = [util]
syscalls_lib = static_library('syscalls', syscalls_sources, dependencies: syscalls_dependencies)
syscalls = declare_dependency(link_with: syscalls_lib, dependencies: syscalls_dependencies)
