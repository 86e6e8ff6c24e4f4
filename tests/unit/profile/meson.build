foreach name : ['budget', 'demand', 'estimate', 'fold', 'memory', 'recent', 'row', 'stacks', 'totals']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [reporting, cmocka]), suite: 'profile')
endforeach
