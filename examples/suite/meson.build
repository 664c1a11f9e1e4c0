project('names', 'c')

test_names = executable('test_names', 'test_names.c', 'names.c')
test('nobody', test_names)
test('one', test_names, args: ['Ada'])
test('two', test_names, args: ['Ada', 'Grace'])
