/* The windowed design, in plain C that is compiled for each instruction set. Every loop over a panel's lanes is written
 * to be vectorised. The operands are the tame ones of cube_floats.h, so a product is an exact float32, every sum is a
 * multiple of 2^-87, and nothing is flushed or overflows.
 *
 * Scaled to the window's unit and truncated, a product is an int32. A block's sum needs up to 38 bits, so it is taken
 * twice: of the int32s modulo 2^32, and of their upper halves. The difference is the sum of the lower halves.
 * From there on the numbers are doubles, and each step is exact until the conversion that rounds the new c. */

/* gcc would fuse two values of k into one loop, and then fail to vectorise it. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#pragma GCC optimize("no-loop-unroll-and-jam")
#endif

#include "../units/accumulator.h"
#include "cube_floats.h"

enum {
    /* The top of a block of zeros: below the leading bit of any c, and high enough for its scale to be finite. */
    TOP_OF_ZEROS = POWER_OF_TWO(-96),
    /* A sum that is moved this far down is cut to zero, as it is when moved further. */
    LEAST_RATIO = POWER_OF_TWO(-64),
    HALF_WORD = 1 << 16
};

INLINED uint32_t pack_values(const asim_packing *packing)
{
    const asim_code_layout *layout = packing->layout;
    uint32_t all_flags = 0;
    for (int64_t panel = 0; panel < packing->panels; panel++) {
        const uint8_t *lines = packing->codes + panel * PANEL_LANES * layout->bytes;
        uint32_t *words = packing->words + panel * packing->panel_pitch;
        block_survey survey;
        start_survey(&survey);
        for (int k = 0; k < packing->depth; k++) {
            int32_t codes[PANEL_LANES];
            read_codes(layout, lines + k * packing->code_pitch, codes);
            decode_codes(layout, codes, words + (FIRST_WINDOWED_WORD + k) * packing->word_pitch, &survey);
        }
        for (int i = 0; i < PANEL_LANES; i++) all_flags |= words[i] = flags_of(layout, &survey, i);
    }
    return all_flags;
}

/* One row's sums over a block, in units of its window. */
typedef struct {
    int32_t top[PANEL_LANES]; /* the code of 2^e, where e is the exponent of the largest product */
    uint32_t wrapped[PANEL_LANES], upper[PANEL_LANES];
} block_sums;

/* The reciprocal of the unit of the window below `top`. */
INLINED float scale_below(int32_t top, int32_t fraction_bits)
{
    return as_float((uint32_t)(RECIPROCAL_BASE - top + fraction_bits * BINADE));
}

INLINED void sum_block(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int depth, int32_t fraction_bits,
                       block_sums *RESTRICT sums)
{
    float products[MAX_LANES][PANEL_LANES], scale[PANEL_LANES];
    int32_t top[PANEL_LANES];
    uint32_t wrapped[PANEL_LANES], upper[PANEL_LANES];
    for (int i = 0; i < PANEL_LANES; i++) {
        top[i] = TOP_OF_ZEROS;
        wrapped[i] = upper[i] = 0;
    }
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < PANEL_LANES; i++) {
            products[k][i] = as_float(row[k * PANEL_LANES]) * as_float(lanes[k * pitch + i]);
            top[i] = greater(top[i], (int32_t)(as_code(products[k][i]) & EXPONENT_FIELD));
        }
    for (int i = 0; i < PANEL_LANES; i++) scale[i] = scale_below(top[i], fraction_bits);
    for (int k = 0; k < depth; k++)
        for (int i = 0; i < PANEL_LANES; i++) {
            int32_t units = (int32_t)(products[k][i] * scale[i]);
            wrapped[i] += (uint32_t)units;
            upper[i] += (uint32_t)(units < 0 ? ~(~units >> 16) : units >> 16);
        }
    for (int i = 0; i < PANEL_LANES; i++) {
        sums->top[i] = top[i];
        sums->wrapped[i] = wrapped[i];
        sums->upper[i] = upper[i];
    }
}

INLINED double whole_sum(uint32_t wrapped, uint32_t upper)
{
    return (double)as_signed(upper) * HALF_WORD + as_signed(wrapped - upper * HALF_WORD);
}

/* Toward zero, below 2^47. Both parts have the sign of x. */
INLINED double truncated(double x)
{
    double high = (double)(int32_t)(x * (1.0 / HALF_WORD)) * HALF_WORD;
    return high + (int32_t)(x - high);
}

/* What stands for c's part below the unit, when c is not cut. Beside a sum that a float32 holds, it is that part: two
 * float32s may be added as doubles and rounded again. Beside a larger sum the result has no fraction, so the part is
 * rounded to an odd number of quarters, and the double is exact. */
INLINED float kept_fraction(float fraction, double sum)
{
    int32_t halves = (int32_t)(2 * fraction), sign = 1 - 2 * (int32_t)(as_code(fraction) >> 31);
    int32_t is_inexact = magnitude_of(as_code(2 * fraction - (float)halves)) != 0;
    float quarters = (float)(2 * halves + (sign & -is_inexact)) * 0.25f;
    bool is_short = magnitude_of(as_code((float)sum)) < POWER_OF_TWO(FLOAT32_PRECISION);
    return as_float(kept_if(is_short, as_code(fraction)) | kept_if(!is_short, as_code(quarters)));
}

INLINED void join(const block_sums *RESTRICT sums, int32_t fraction_bits, bool cuts_c, uint32_t *RESTRICT accumulators)
{
    for (int i = 0; i < PANEL_LANES; i++) {
        int32_t top = greater(sums->top[i], (int32_t)(accumulators[i] & EXPONENT_FIELD));
        float ratio = as_float((uint32_t)greater(sums->top[i] - top + POWER_OF_TWO(0), LEAST_RATIO));
        double sum = truncated(whole_sum(sums->wrapped[i], sums->upper[i]) * ratio);
        float units = as_float(accumulators[i]) * scale_below(top, fraction_bits), c = (float)(int32_t)units;
        if (!cuts_c) c += kept_fraction(units - c, sum);
        accumulators[i] = as_code((float)(sum + c) * as_float((uint32_t)(top - fraction_bits * BINADE)));
    }
}

INLINED void multiply_windowed(asim_strip strip)
{
    int32_t fraction_bits = strip.window.fraction_bits;
    for (int64_t panel = 0; panel < strip.panels; panel++)
        for (int64_t step = 0; step < strip.steps; step++) {
            const uint32_t *rows = rows_at(strip.rows, FIRST_WINDOWED_WORD + strip.depth, step);
            const uint32_t *lanes = strip.lanes + panel * strip.panel_pitch + strip.offsets[step];
            /* Two short loops let more rows overlap than one long one. */
            block_sums sums[STRIP_ROWS];
            for (int row = 0; row < strip.row_count; row++)
                sum_block(rows + FIRST_WINDOWED_WORD * PANEL_LANES + row,
                          lanes + FIRST_WINDOWED_WORD * strip.word_pitch, strip.word_pitch, strip.depth, fraction_bits,
                          &sums[row]);
            for (int row = 0; row < strip.row_count; row++) {
                uint32_t *accumulators = strip.sums + row * strip.sum_pitch + panel * PANEL_LANES;
                if (strip.window.cuts_c) join(&sums[row], fraction_bits, true, accumulators);
                else join(&sums[row], fraction_bits, false, accumulators);
            }
        }
}

#define COMPILE(name, target)                                                                        \
    target static uint32_t pack_##name(const asim_packing *packing) { return pack_values(packing); } \
    target static void multiply_##name(const asim_strip *strip) { multiply_windowed(*strip); }

#define ANY_TARGET
COMPILE(portable, ANY_TARGET)
X86_ONLY(COMPILE(avx2, TARGET_AVX2) COMPILE(avx512, TARGET_AVX512))

const asim_strip_kernel asim_windowed_floats[] = {
    {0, 2, pack_portable, pack_portable, multiply_portable},
    X86_ONLY({0, 1, pack_avx2, pack_avx2, multiply_avx2}, {0, 1, pack_avx512, pack_avx512, multiply_avx512})};
