foreach name : ['draw', 'usage']
  test('top-' + name, executable('test-' + name, 'test-@0@.c'.format(name), dependencies: [client, cmocka]))
endforeach
