util_sources = files(
  'buffer.c',
  'error.c',
  'exit-status.c',
  'file.c',
  'job.c',
  'json-reader.c',
  'json-writer.c',
  'list.c',
  'nearest.c',
  'parse.c',
  'standard-fds.c',
  'text.c',
  'wall-time.c',
)

util_dependencies = [declare_dependency(include_directories: top_include), json_c, libm, dependency('threads')]
util_lib = static_library('util', util_sources, dependencies: util_dependencies)
util = declare_dependency(link_with: util_lib, dependencies: util_dependencies)
