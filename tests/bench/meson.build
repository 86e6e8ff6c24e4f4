floor_compiled = custom_target(input: 'floor.bpf.c', output: 'floor.bpf.o', depfile: 'floor.bpf.d', command: bpf_compile)
floor_skeleton = custom_target(
  input: floor_compiled,
  output: 'floor.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'floor_bpf'],
  capture: true,
)

executable('floor', 'floor.c', floor_skeleton, dependencies: libbpf, include_directories: top_include)
executable('load', 'load.c', dependencies: dependency('threads'), include_directories: top_include)
