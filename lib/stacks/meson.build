graph_assets = custom_target(
  input: files('flame-graph.css', 'flame-graph.js'),
  output: 'flame-graph-assets.c',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)

stacks_sources = files(
  'export.c',
  'flame-graph.c',
  'pprof.c',
  'tree.c',
)

stacks_dependencies = [report, dependency('zlib')]
stacks_lib = static_library('stacks', stacks_sources, graph_assets, dependencies: stacks_dependencies)
stacks = declare_dependency(link_with: stacks_lib, dependencies: stacks_dependencies)
