sampler_sources = files(
  'classify.c',
  'sampler.c',
  'stack-event.c',
  'symbols.c',
  'timers.c',
)

sampler_dependencies = [store]
sampler_lib = static_library('sampler', sampler_sources, dependencies: sampler_dependencies)
sampler = declare_dependency(link_with: sampler_lib, dependencies: sampler_dependencies)
