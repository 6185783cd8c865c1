/* The Cube's kernels in plain C. Every loop over a panel's lanes is written to be vectorised. */

/* gcc would fuse two steps into one loop, and then fail to vectorise it. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#pragma GCC optimize("no-loop-unroll-and-jam")
#endif

#include "cube_floats.h"

/* ---- Integers ---- */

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

/* ---- Floats ---- */

/* One row's sums over a block: `units` times `unit`. */
typedef struct {
    int32_t units[PANEL_LANES];
    float unit[PANEL_LANES];
} block_sums;

static uint32_t pack_portable_floats(const asim_packing *packing) { return pack_floats(packing); }

INLINED float absolute(float x) { return as_float(as_code(x) & INT32_MAX); }
INLINED float higher_of(float a, float b) { return a > b ? a : b; }
INLINED float unit_below(float top) { return as_float((as_code(top) & EXPONENT_FIELD) - WINDOW_BITS); }
INLINED float reciprocal_of(float unit) { return as_float(RECIPROCAL_BASE - as_code(unit)); }

/* Cuts an integer below 2^30 to 24 bits first, so that the conversion has nothing to round. */
INLINED float truncated(int32_t units)
{
    int32_t negative = -(units < 0), magnitude = (units ^ negative) - negative, lost = magnitude >> 24;
    lost |= lost >> 1;
    lost |= lost >> 2;
    lost |= lost >> 4;
    return (float)(((magnitude & ~lost) ^ negative) - negative);
}

static void sum_whole_products(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int depth,
                               block_sums *RESTRICT sums)
{
    /* Both halves of a word are multiplied where they lie, whichever the byte order puts first. */
    int32_t halves[2 * PANEL_LANES] = {0};
    for (int word = FIRST_PAIR_WORD; word < first_value_word(depth); word++) {
        uint32_t repeated[PANEL_LANES];
        int16_t factors[2 * PANEL_LANES], line[2 * PANEL_LANES];
        for (int i = 0; i < PANEL_LANES; i++) repeated[i] = row[word * PANEL_LANES];
        memcpy(factors, repeated, sizeof factors);
        memcpy(line, lanes + word * pitch, sizeof line);
        for (int i = 0; i < 2 * PANEL_LANES; i++) halves[i] += factors[i] * line[i];
    }
    for (int i = 0; i < PANEL_LANES; i++) {
        sums->units[i] = halves[2 * i] + halves[2 * i + 1];
        sums->unit[i] = as_float(row[UNIT_WORD * PANEL_LANES]) * as_float(lanes[UNIT_WORD * pitch + i]);
    }
}

static void sum_cut_products(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int depth,
                             block_sums *RESTRICT sums)
{
    float products[FULL_BLOCK][PANEL_LANES], top[PANEL_LANES], scale[PANEL_LANES];
    for (int i = 0; i < PANEL_LANES; i++) top[i] = as_float(LEAST_TOP);
    for (int k = 0, word = first_value_word(depth); k < depth; k++, word++)
        for (int i = 0; i < PANEL_LANES; i++) {
            products[k][i] = as_float(row[word * PANEL_LANES]) * as_float(lanes[word * pitch + i]);
            top[i] = higher_of(top[i], absolute(products[k][i]));
        }
    for (int i = 0; i < PANEL_LANES; i++) {
        sums->units[i] = 0;
        sums->unit[i] = unit_below(top[i]);
        scale[i] = reciprocal_of(sums->unit[i]);
    }
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < PANEL_LANES; i++) sums->units[i] += (int32_t)(products[k][i] * scale[i]);
}

static void join(const block_sums *RESTRICT sums, uint32_t *RESTRICT accumulators)
{
    for (int i = 0; i < PANEL_LANES; i++) {
        float sum = truncated(sums->units[i]) * sums->unit[i], c = as_float(accumulators[i]);
        int32_t top = greater((int32_t)as_code(absolute(sum)), (int32_t)as_code(absolute(c)));
        float unit = unit_below(as_float((uint32_t)greater(top, LEAST_TOP))), scale = reciprocal_of(unit);
        accumulators[i] = as_code(truncated((int32_t)(sum * scale) + (int32_t)(c * scale)) * unit);
    }
}

static void add_block(const asim_strip *strip, const uint32_t *rows, const uint32_t *lanes, uint32_t *accumulators)
{
    int64_t pitch = strip->word_pitch;
    int32_t reach = 0;
    for (int i = 0; i < PANEL_LANES; i++) reach = greater(reach, (int32_t)lanes[REACH_WORD * pitch + i]);
    for (int row = 0; row < strip->row_count; row++) {
        block_sums sums;
        if (as_float(rows[REACH_WORD * PANEL_LANES + row]) * as_float((uint32_t)reach) < as_float(REACH_LIMIT))
            sum_whole_products(rows + row, lanes, pitch, strip->depth, &sums);
        else
            sum_cut_products(rows + row, lanes, pitch, strip->depth, &sums);
        join(&sums, accumulators + row * strip->sum_pitch);
    }
}

static void multiply_floats(const asim_strip *strip)
{
    for (int64_t panel = 0; panel < strip->panels; panel++)
        for (int64_t step = 0; step < strip->steps; step++)
            add_block(strip, rows_at(strip->rows, words_in_block(strip->depth), step),
                      strip->lanes + panel * strip->panel_pitch + strip->offsets[step],
                      strip->sums + panel * PANEL_LANES);
}

const asim_strip_kernel asim_portable_floats = {0, 2, pack_portable_floats, pack_portable_floats, multiply_floats,
                                                NULL, NULL};
