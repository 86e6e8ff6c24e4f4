clang = find_program('clang', native: true)
bpftool = find_program('bpftool', '/usr/sbin/bpftool', native: true)

bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
if bpf_arch == ''
  error('pmusys supports x86-64 and arm64, not ' + host_machine.cpu_family())
endif

# clang has no system headers for BPF. It borrows libbpf's and the kernel's UAPI from the C compiler, which in
# a cross build are the target's.
bpf_flags = ['-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-O2', '-g', '-Wall', '-Wextra', '-D__TARGET_ARCH_' + bpf_arch]
bpf_flags += ['-iquote', meson.project_source_root(), '-fdebug-prefix-map=@0@=.'.format(meson.project_source_root())]
bpf_flags += ['-idirafter', libbpf.get_variable(pkgconfig: 'includedir')]
foreach line : run_command(cc.cmd_array(), get_option('c_args'), '-xc', '-E', '-v', '/dev/null', check: true).stderr().split('\n')
  if line.startswith(' /') and fs.is_dir(line.strip())
    bpf_flags += ['-idirafter', line.strip()]
  endif
endforeach
if get_option('werror')
  bpf_flags += '-Werror'
endif

bpf_compile = [clang, bpf_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
# Linking drops the DWARF and keeps the BTF.
bpf_link = [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@']

probe_parts = []
foreach name : [
  'syscall', # first: see KFUNC in kernel.h
  'cgroup', 'control', 'descriptor', 'record', 'region', 'row', 'sched', 'scope', 'site', 'thread', 'timeslice',
  'trace', 'trap', 'window', 'sampler/sleep', 'sampler/stacks', 'sampler/tail',
]
  probe_parts += custom_target(
    input: name + '.bpf.c',
    output: fs.name(name) + '.bpf.o',
    depfile: fs.name(name) + '.bpf.d',
    command: bpf_compile,
  )
endforeach
probe_object = custom_target(input: probe_parts, output: 'pmusys.o', command: bpf_link)
probe_skeleton = custom_target(
  input: probe_object,
  output: 'probe.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'probe_bpf'],
  capture: true,
)
