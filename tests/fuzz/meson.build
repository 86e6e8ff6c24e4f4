fuzz_machines = custom_target('fuzz-machines', output: 'machines', command: [find_program('../unit/counters/machines.py'), '@OUTPUT@'])

# Built without the sanitizers, whose runtime would be most of the file.
fuzz_sample = custom_target(
  'fuzz-sample',
  input: 'sample.c',
  output: 'sample',
  command: [cc.cmd_array(), '-g', '-O1', '-nostdlib', '-static', '-Wl,-e,main,-z,noseparate-code', '-o', '@OUTPUT@', '@INPUT@'],
)

fuzz_paths = ['-DMACHINES="@0@"'.format(fuzz_machines.full_path()), '-DSAMPLE="@0@"'.format(fuzz_sample.full_path())]

# The daemon's parsers alone: the rest of it, with the probe, would double the time of a short run.
service_parsers = service
if get_option('fuzzers')
  parser_sources = []
  foreach name : [
    'api/input/body', 'api/input/field', 'api/input/parameters', 'api/input/target', 'config/address', 'config/build',
    'config/draft', 'config/group', 'config/ini', 'config/settings', 'profile/spec',
  ]
    parser_sources += files('../../daemon' / name + '.c')
  endforeach
  parsers_lib = static_library('parsers', parser_sources, dependencies: [sampler, syscalls])
  service_parsers = declare_dependency(link_with: parsers_lib, dependencies: [sampler, syscalls])
endif

# Each fuzzer's library, and what it needs besides fuzz-NAME.c.
fuzzers = {
  'body': [service_parsers, 'mutate-json.c'],
  'config': [service_parsers, []],
  'containers': [containers, []],
  'elf': [regions, []],
  'events': [counters, []],
  'parameters': [service_parsers, []],
  'record': [client, 'mutate-json.c'],
  'regions': [regions, []],
  'report': [client, 'mutate-json.c'],
  'syscalls': [syscalls, []],
  'values': [[report, syscalls], []],
}

# Any other build only compiles them, so that they keep up with the code.
foreach name, needs : fuzzers
  build_target(
    'fuzz-' + name,
    'fuzz-' + name + '.c',
    needs[1],
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    c_args: fuzz_paths,
    link_args: '-fsanitize=fuzzer',
    dependencies: needs[0],
  )
endforeach
