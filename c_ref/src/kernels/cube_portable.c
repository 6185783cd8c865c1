/* The Cube's integer kernel in plain C. Every loop over a panel's lanes is written to be vectorised. */

/* gcc would fuse two steps into one loop, and then fail to vectorise it. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#pragma GCC optimize("no-loop-unroll-and-jam")
#endif

#include "cube_strip.h"

/* Integers are held as floats, which every vector unit can multiply. This many products stay within 2^24, so their
 * sum is exact however it is grouped or fused. */
enum { EXACT_STEPS = 1024 };

INLINED void pack_integer_panel(const uint8_t *RESTRICT codes, uint32_t sign_bit, uint32_t *RESTRICT words)
{
    for (int i = 0; i < PANEL_LANES; i++) words[i] = as_code((float)integer_of(codes[i], sign_bit));
}

static uint32_t pack_integers(const asim_packing *packing)
{
    for (int64_t panel = 0; panel < packing->panels; panel++)
        pack_integer_panel(packing->codes + panel * PANEL_LANES, packing->layout->sign_bit,
                           packing->words + panel * packing->panel_pitch);
    return 0;
}

static void add_integer_products(const uint32_t *row, const uint32_t *lanes, const int32_t *offsets, int64_t steps,
                                 uint32_t *sums)
{
    float exact[PANEL_LANES] = {0};
    for (int64_t step = 0; step < steps; step++) {
        const uint32_t *line = lanes + offsets[step];
        float factor = as_float(row[step * STRIP_ROWS]);
        for (int i = 0; i < PANEL_LANES; i++) exact[i] += factor * as_float(line[i]);
    }
    for (int i = 0; i < PANEL_LANES; i++) sums[i] += (uint32_t)(int32_t)exact[i];
}

static void multiply_integers(const asim_strip *strip)
{
    for (int64_t panel = 0; panel < strip->panels; panel++)
        for (int64_t step = 0; step < strip->steps; step += EXACT_STEPS) {
            int64_t left = strip->steps - step;
            for (int row = 0; row < strip->row_count; row++)
                add_integer_products(strip->rows + step * STRIP_ROWS + row, strip->lanes + panel * strip->panel_pitch,
                                     strip->offsets + step, left < EXACT_STEPS ? left : (int64_t)EXACT_STEPS,
                                     strip->sums + row * strip->sum_pitch + panel * PANEL_LANES);
        }
}

const asim_strip_kernel asim_portable_integers = {1, 8, pack_integers, pack_integers, multiply_integers, NULL, NULL};
