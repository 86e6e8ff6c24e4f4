test('diff-statistics', executable('test-statistics', 'test-statistics.c', dependencies: [client, cmocka]))
