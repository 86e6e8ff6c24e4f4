foreach name : ['controller', 'estimate', 'fold', 'history', 'ledger', 'memory', 'row']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [profile, cmocka]), suite: 'profile')
endforeach
