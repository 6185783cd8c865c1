/* The sums over one stretch of k that the bounds of a float sum are made of: `_Stretch` in intervals.py. */
#ifndef ASIM_MASKS_STRETCH_H
#define ASIM_MASKS_STRETCH_H

#include "doubles.h"

enum { STRETCH_LANES = 128, PANEL_LINES = 32, TILE_SUMS = PANEL_LINES * PANEL_LINES };

/* One stretch of some rows of A, or columns of B. The fineness of a number is the reciprocal of its lowest set bit, and
 * 0 for a zero. An infinity or NaN counts as a zero. */
typedef struct {
    double value[STRETCH_LANES][PANEL_LINES], size[STRETCH_LANES][PANEL_LINES], fineness[STRETCH_LANES][PANEL_LINES];
    double greatest[PANEL_LINES], finest[PANEL_LINES];
    uint64_t nonzero[2][PANEL_LINES], is_special[PANEL_LINES]; /* the first has a bit for each lane */
    uint16_t subnormals[STRETCH_LANES * PANEL_LINES];          /* their flat places */
    double least_normal;                                       /* 0 if no operand is flushed */
    int lines, lanes, subnormal_count;
    int is_unusual; /* it has an infinity, a NaN, or a bit so low that a product's may lie below 2^-126 */
    int spare[10];  /* to the end of a line of the cache */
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
INLINED int padded_rows(const stretch_panel *a) { return (a->lines + 7) & -8; }
#define FOR_EACH_SUM(i, a) for (int i = 0, sums = padded_rows(a) * PANEL_LINES; i < sums; i++)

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
