machines = custom_target(
  'machines',
  output: 'machines',
  command: [find_program('machines.py'), '@OUTPUT@'],
  build_by_default: true,
)

# The model defines what perf.c does, so the linker leaves that out of the library.
counters_tests = {
  'counter-pool': ['model.c'],
  'event': [],
  'event-properties': [],
  'sharing': ['model.c'],
}

foreach name, sources : counters_tests
  program = executable(
    'test-' + name,
    'test-' + name + '.c',
    sources,
    c_args: '-DMACHINES_FOLDER="@0@"'.format(machines.full_path()),
    dependencies: [cmocka, counters],
  )
  test(name, program, suite: 'unit', depends: machines)
endforeach

executable('encode-events', 'encode-events.c', dependencies: counters)
