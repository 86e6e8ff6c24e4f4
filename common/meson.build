common_sources = files(
  'buffer.c',
  'errno-name.c',
  'error.c',
  'exit-status.c',
  'file.c',
  'json-writer.c',
  'keys.c',
  'list.c',
  'nearest.c',
  'parse.c',
  'standard-fds.c',
  'syscall-ops.c',
  'syscall-set.c',
  'syscall-table.c',
  'syscall-traits.c',
  'text.c',
)

common_lib = static_library('common', common_sources, include_directories: top_include, dependencies: [json_c, libm])
common = declare_dependency(link_with: common_lib, include_directories: top_include, dependencies: [json_c, libm])
