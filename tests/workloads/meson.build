# Each NAME.c here becomes the program NAME. A line `/* build flags: -O0 -no-pie */` in the source
# adds to its compiler's and linker's flags. After adding a file, run `meson setup --reconfigure`.
workload_sources = run_command('sh', '-c', 'cd "$0" && ls *.c', meson.current_source_dir(), check: true)

# A sanitizer's runtime makes calls and takes faults of its own, which would spoil the known counts.
workload_options = ['b_sanitize=none']

foreach source : workload_sources.stdout().split()
  flags = []
  foreach line : fs.read(source).split('\n')
    if line.startswith('/* build flags:')
      flags += line.substring(15, -2).split()
    endif
  endforeach

  executable(
    fs.stem(source),
    source,
    c_args: flags,
    link_args: flags,
    dependencies: dependency('threads'),
    include_directories: top_include,
    override_options: workload_options,
  )
endforeach
