/* A square of one-byte codes that stays in the first cache, through which operands are transposed and scaled. */
#ifndef ASIM_KERNELS_CUBE_SQUARE_H
#define ASIM_KERNELS_CUBE_SQUARE_H

#include "groups.h"

enum { SQUARE = GROUP };

/* Pitches are in codes. */
typedef struct {
    const uint8_t *codes;
    int64_t pitch;
    int rows, columns; /* of those that exist; zeros fill up the square */
    bool transposes;
    /* For each row of the copy, the bytes that go above its codes, which then have two. Or NULL. */
    const uint8_t *const *scales;
    uint8_t *copy; /* takes whole rows */
    int64_t copy_pitch;
    int copy_rows;
} asim_square;

void asim_copy_square(int32_t kernel, const asim_square *square);

#endif
