executable('agent', 'agent.c', include_directories: top_include)

# Debian's arm64 cross tools have no 32-bit C library, so each arm/NAME.c is a freestanding program, NAME.
if host_machine.cpu_family() == 'aarch64' and find_program('ld.lld', required: false).found()
  foreach name : ['arm-calls']
    custom_target(
      name,
      input: 'arm' / name + '.c',
      output: name,
      command: [
        find_program('clang'),
        ['--target=armv7a-linux-gnueabi', '-marm', '-O1', '-Wall', '-Wextra', '-Werror'],
        ['-ffreestanding', '-nostdlib', '-static', '-fuse-ld=lld'],
        ['-o', '@OUTPUT@', '@INPUT@'],
      ],
      build_by_default: true,
    )
  endforeach
endif
