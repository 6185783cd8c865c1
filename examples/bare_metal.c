/* A test that needs no files: an int8 mmad case, from the header that --format c writes. */
#include <stdio.h>

#include "vectors.h"

/* Stands in for the device. */
static int32_t dot_product(const asim_vectors_case *test, size_t row, size_t column) {
    const int8_t *a = test->inputs[0].codes, *b = test->inputs[1].codes;
    const size_t depth = (size_t)test->inputs[1].shape[0], columns = (size_t)test->inputs[1].shape[1];
    int32_t sum = 0;
    if (test->input_count > 2) {
        const int32_t *bias = test->inputs[2].codes;
        sum = bias[(row * columns + column) % test->inputs[2].count];
    }
    for (size_t k = 0; k < depth; k++) sum += a[row * depth + k] * b[k * columns + column];
    return sum;
}

int main(void) {
    const asim_vectors_tensor *y = &ASIM_CASE.outputs[0];
    const int32_t *expected = y->codes;
    const size_t columns = (size_t)y->shape[1];
    size_t compared = 0, wrong = 0;
    for (size_t at = 0; at < y->count; at++) {
        if (y->settled && !y->settled[at]) continue;
        compared++;
        wrong += dot_product(&ASIM_CASE, at / columns, at % columns) != expected[at];
    }
    printf("%s: %zu of %zu wrong\n", ASIM_CASE.name, wrong, compared);
    return wrong || !compared;
}
