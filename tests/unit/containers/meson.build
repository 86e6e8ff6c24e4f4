test('containers', executable('test-containers', 'test-containers.c', dependencies: [containers, cmocka]))
