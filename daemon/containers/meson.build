containers_sources = files(
  'docker.c',
  'kubelet.c',
  'labels.c',
  'layout.c',
  'match.c',
  'name.c',
  'podman.c',
  'runtimes.c',
  'tree.c',
)

containers = declare_dependency(
  link_with: static_library('containers', containers_sources, dependencies: util),
  dependencies: util,
)
