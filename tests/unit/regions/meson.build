foreach name : ['kernel', 'symbol-name', 'syntax']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [regions, cmocka]), suite: 'regions')
endforeach

# It looks for regions in itself. Line tables differ most between optimised and plain code.
foreach variant, flags : {'O2': ['-O2'], 'O0': ['-O0'], 'dwarf4-no-pie': ['-O2', '-gdwarf-4']}
  program = executable(
    'test-region-' + variant,
    'test-region.c',
    c_args: ['-g', '-U_FORTIFY_SOURCE'] + flags,
    link_args: variant.endswith('no-pie') ? '-no-pie' : [],
    dependencies: [regions, cmocka],
  )
  test('region-' + variant, program, suite: 'regions')
endforeach
