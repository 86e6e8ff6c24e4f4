foreach name : ['format', 'record', 'view']
  test('client-' + name, executable('test-' + name, 'test-@0@.c'.format(name), dependencies: [client, cmocka]))
endforeach
