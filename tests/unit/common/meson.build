foreach name : [
  'buffer',
  'errors',
  'file',
  'json-writer',
  'keys',
  'list',
  'nearest',
  'parse',
  'syscall-set',
  'syscall-table',
  'text',
]
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [common, cmocka]), suite: 'common')
endforeach
