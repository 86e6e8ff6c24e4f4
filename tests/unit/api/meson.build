test('procfs', executable('test-procfs', 'test-procfs.c', dependencies: [service, cmocka]), suite: 'api')
