/* Random bytes nearly always break JSON's syntax, and get no further than the parser. So half of all
 * mutations swap one member's value for an awkward one. */

#include "tests/fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char *const awkward[] = {
    "null",
    "true",
    "0",
    "-1",
    "0.5",
    "1e308",
    "-1e308",
    "1e-308",
    "1e999",
    "4294967296",
    "18446744073709551616",
    "\"\"",
    "\"\\u001b[2J\"",
    "\"a\\u0000b\"",
    "\"\\ud800\"",
    "\"%s%n\"",
    "[]",
    "[null]",
    "[0,0]",
    "{}",
    "[{}]",
};

/* Where the value that starts at `position` ends. Commas and brackets in strings mislead it, to no harm. */
static size_t value_end(const uint8_t *data, size_t size, size_t position) {
    for (int depth = 0; position < size; position++) {
        depth += (data[position] == '[' || data[position] == '{') -
                 (data[position] == ']' || data[position] == '}');
        if (depth < 0 || (depth == 0 && data[position] == ','))
            break;
    }
    return position;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    const char *value = awkward[seed / 2 % ARRAY_SIZE(awkward)];
    const size_t length = strlen(value);
    const size_t from = size > 0 ? seed / 64 % size : 0;
    const uint8_t *colon = memmem(data + from, size - from, "\":", 2);
    if (seed % 2 == 0 || !colon || size + length > max_size)
        return LLVMFuzzerMutate(data, size, max_size);

    const size_t start = (size_t)(colon - data) + 2;
    const size_t end = value_end(data, size, start);
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++)
        data[start + i] = (uint8_t)value[i];
    return start + length + size - end;
}
