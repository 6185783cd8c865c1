/* The sums over one stretch of k that the bounds of a float sum are made of: `_Stretch` in intervals.py. */
#ifndef ASIM_MASKS_STRETCH_H
#define ASIM_MASKS_STRETCH_H

#include "doubles.h"

#ifdef __GNUC__
#define UNROLLED _Pragma("GCC unroll 16")
#define ROLLED _Pragma("GCC unroll 8") /* which leaves a loop of 16 to the vectorizer */
#else
#define UNROLLED
#define ROLLED
#endif

enum { STRETCH_LANES = 128, PANEL_LINES = 32, TILE_SUMS = PANEL_LINES * PANEL_LINES };

#define UNUSUAL_FINENESS two_to(63)

/* A panel is one stretch of some rows of A, or columns of B. The fineness of a number is the reciprocal of its lowest
 * set bit, and 0 for a zero. An infinity or NaN counts as a zero. */
typedef struct {
    double finest[PANEL_LINES];
    uint64_t is_special[PANEL_LINES];
    double least_normal; /* 0 if no operand is flushed */
    int lines, lanes;
    int is_unusual; /* it has an infinity, a NaN, or a bit so low that a product's may lie below 2^-126 */
    int spare[11];  /* to the end of a line of the cache */
} panel_outline;

typedef struct {
    panel_outline outline;
    double value[STRETCH_LANES][PANEL_LINES], size[STRETCH_LANES][PANEL_LINES], fineness[STRETCH_LANES][PANEL_LINES];
    double greatest[PANEL_LINES];
    uint64_t nonzero[2][PANEL_LINES];                 /* a bit for each lane */
    uint16_t subnormals[STRETCH_LANES * PANEL_LINES]; /* their flat places */
    int subnormal_count, spare[15];
} stretch_panel;

/* With a spare line of the cache, or the same element of each such array would compete for one set of it. */
typedef double per_sum[TILE_SUMS + 8];

typedef struct {
    per_sum total, magnitude, products, fineness, flushed, flushable;
} stretch_sums;

typedef struct {
    double digits[2][STRETCH_LANES * PANEL_LINES], rest[2][STRETCH_LANES * PANEL_LINES];
    per_sum sums[2];
} stretch_scratch;

/* Only whole groups of 8 rows are worked out. */
INLINED int padded_rows(const panel_outline *a) { return (a->lines + 7) & -8; }

/* An index is wide, since under Python's -fwrapv a narrow one turns a plain store into a scatter. */
#define FOR_EACH_LINE(line) for (int64_t line = 0; line < PANEL_LINES; line++)
#define FOR_EACH_SUM(i, a) for (int64_t i = 0, sums = padded_rows(a) * PANEL_LINES; i < sums; i++)

/* Rotates the bits of each index by one place. */
INLINED void riffle_words(const uint32_t *RESTRICT from, uint32_t *RESTRICT to)
{
    for (int64_t i = 0; i < TILE_SUMS / 2; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = from[TILE_SUMS / 2 + i];
    }
}

/* Of a tile of words. `from` is overwritten. */
INLINED void transpose_words(uint32_t *RESTRICT from, uint32_t *RESTRICT to)
{
    riffle_words(from, to);
    for (int rows = 2; rows < PANEL_LINES; rows *= 4) {
        riffle_words(to, from);
        riffle_words(from, to);
    }
}

INLINED double fineness_of(double value)
{
    uint64_t bits = bits_of_double(size_of(value)), rest = bits & (bits - 1);
    double lowest = double_of_bits(bits) - zero_unless((bits & ~DOUBLE_EXPONENT) != 0, double_of_bits(rest));
    return zero_unless(bits != 0, double_of_bits((UINT64_C(2046) << 52) - bits_of_double(lowest)));
}

/* Fills in the rest from value, least_normal, lines and lanes. The spare lines must hold zeros. */
void asim_finish_panel(int32_t kernel, stretch_panel *panel);

void asim_stretch_sums(int32_t kernel, const stretch_panel *a, const stretch_panel *b, stretch_scratch *scratch,
                      stretch_sums *out);

/* Raises each of `finest` to the greatest fineness among its sum's products. */
void asim_follow_finest(int32_t kernel, const stretch_panel *a, const stretch_panel *b, double *finest);

#endif
