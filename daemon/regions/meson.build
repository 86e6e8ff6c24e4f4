regions_sources = files(
  'binary.c',
  'code/code.c',
  'code/decode-@0@.c'.format(host_machine.cpu_family()),
  'code/exits.c',
  'code/extent.c',
  'code/loops.c',
  'debug-file.c',
  'functions.c',
  'kernel.c',
  'library.c',
  'line-copies.c',
  'lines.c',
  'mapped.c',
  'places.c',
  'region.c',
  'symbol-name.c',
  'syntax.c',
  'usdt.c',
)

regions_dependencies = [
  util,
  dependency('libdw'),
  dependency('libelf'),
  dependency('zlib'),
  cc.find_library('iberty'),
]
if host_machine.cpu_family() == 'x86_64'
  regions_dependencies += dependency('capstone')
endif

regions_lib = static_library('regions', regions_sources, dependencies: regions_dependencies)
regions = declare_dependency(link_with: regions_lib, dependencies: regions_dependencies)
