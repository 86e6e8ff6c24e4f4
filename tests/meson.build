cmocka = dependency('cmocka', required: false, disabler: true)

foreach dir : ['workloads', 'unit/common', 'unit/counters', 'unit/regions', 'unit/profile', 'unit/daemon', 'unit/client', 'unit/diff', 'unit/top', 'vm', 'fuzz', 'bench']
  if fs.exists(dir / 'meson.build')
    subdir(dir)
  endif
endforeach
