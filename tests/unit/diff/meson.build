test('diff-statistics', executable('test-statistics', 'test-statistics.c', dependencies: [client, cmocka]))
test('diff-sequential', executable('test-sequential', 'test-sequential.c', dependencies: [client, cmocka]))
