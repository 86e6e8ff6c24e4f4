foreach name : ['demand', 'estimate', 'fold', 'history', 'memory', 'row', 'totals']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [reporting, cmocka]), suite: 'profile')
endforeach
