#include "cube_square.h"

enum { AREA = SQUARE * SQUARE, SIDE_BITS = 6 };

/* Rotates the bits of each code's index by one place. So SIDE_BITS of these exchange its row and its column. */
INLINED void riffle(const uint8_t *RESTRICT from, uint8_t *RESTRICT to)
{
    for (int i = 0; i < AREA / 2; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[AREA / 2 + i];
    }
}

INLINED void attach_scales(const uint8_t *RESTRICT codes, const uint8_t *RESTRICT scales, void *RESTRICT copy)
{
    for (int i = 0; i < SQUARE; i++) store_code(copy, i, 2, (uint16_t)(scales[i] << 8 | codes[i]));
}

INLINED void copy_whole(asim_square square)
{
    LINE_ALIGNED uint8_t codes[AREA], spare[AREA];
    if (square.rows * square.columns < AREA) memset(codes, 0, sizeof codes);
    for (int row = 0; row < square.rows; row++) {
        const uint8_t *line = square.codes + row * square.pitch;
        if (square.columns == SQUARE) memcpy(codes + row * SQUARE, line, SQUARE);
        else memcpy(codes + row * SQUARE, line, (size_t)square.columns);
        X86_ONLY(fetch_ahead(line, 2 * SQUARE);)
    }
    for (int bit = 0; square.transposes && bit < SIDE_BITS; bit += 2) {
        riffle(codes, spare);
        riffle(spare, codes);
    }
    for (int row = 0; row < square.copy_rows; row++) {
        int64_t at = row * square.copy_pitch;
        if (square.scales) attach_scales(codes + row * SQUARE, square.scales[row], square.copy + 2 * at);
        else memcpy(square.copy + at, codes + row * SQUARE, SQUARE);
    }
}

FOR_EACH_KERNEL(copy_square, (const asim_square *square), copy_whole(*square));

void asim_copy_square(int32_t kernel, const asim_square *square) { copy_square[kernel](square); }
