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
  'wall-time',
]
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [report, syscalls, cmocka]), suite: 'lib')
endforeach
