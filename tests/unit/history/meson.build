made_up = declare_dependency(link_with: static_library('made-up', 'made-up.c', dependencies: history), dependencies: history)

foreach name : ['archive', 'codec']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: [made_up, cmocka]), suite: 'history')
endforeach
executable('make-history', 'make-history.c', dependencies: made_up)
