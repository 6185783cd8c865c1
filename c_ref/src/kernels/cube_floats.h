/* The packed forms of float operands, and why the kernels of 950-MX give the bits of join_separate().
 *
 * Kernels see only tame operands: zero, or from 2^-32 up to 2^32, which covers all of float16 and the 8-bit floats.
 * A tame bias is zero, or from 2^-64 up to 2^64. Then every product of short operands fits a float32, every sum is a
 * multiple of 2^-87, and nothing is ever flushed or overflows. So each float operation is exact, or a conversion that
 * truncates by definition, and neither the host's modes nor a compiler's regrouping can change it.
 *
 * A block is summed in one of two ways:
 * - In general, the products are scaled so that the largest has 24 integer bits, truncated, and added as int32.
 * - A block of one operand is also a list of integers times its unit, the lowest bit set in any of them. Its reach is
 *   the largest of those integers. If two reaches multiply to less than 2^24 then no product is cut, and the sum is a
 *   dot product of int16. */
#ifndef ASIM_KERNELS_CUBE_FLOATS_H
#define ASIM_KERNELS_CUBE_FLOATS_H

#include "../units/accumulator.h"
#include "cube_strip.h"

enum { TAME_OPERAND_EXPONENT = 32, TAME_BIAS_EXPONENT = 64 };
enum { FULL_BLOCK = 32, HALF_BLOCK = 16, SHORT_BLOCK = 4 }; /* the depths that those kernels take */

/* A block's words: the flags, two float32, the integers in pairs, and then the values as float32. */
enum { FLAGS_WORD, UNIT_WORD, REACH_WORD, FIRST_PAIR_WORD };
static inline int first_value_word(int depth) { return FIRST_PAIR_WORD + depth / 2; }
static inline int words_in_block(int depth) { return first_value_word(depth) + depth; }

/* For any design, a step ends in some words for each line, or value of k: a gauge, and then the value or its pieces,
 * all as float32. A window hangs from the leading bit of the largest product of two gauges.
 *
 * Small floats in even blocks are packed in pairs of lines. In place of its gauges, a pair has two words of int16: the
 * gauges' logarithms, and the values in the step's unit. That unit is 0 if int16 cannot hold them. The step's norm is
 * a little over the Euclidean one, of its values or gauges, whichever are larger. */
enum { NORM_WORD = UNIT_WORD + 1, FIRST_LINE_WORD };
enum { GAUGE_WORD, VALUE_WORD, LOGS_WORD = GAUGE_WORD, INTEGERS_WORD = VALUE_WORD + 1 };
static inline int whole_blocks(int block) { return block * greater(FULL_BLOCK / block, 1); } /* a step's usual depth */
static inline int words_in_lines(int depth, int pieces) { return FIRST_LINE_WORD + depth * (VALUE_WORD + pieces); }

#define POWER_OF_TWO(exponent) ((127 + (exponent)) << 23)
enum {
    EXPONENT_FIELD = 0x7F800000,
    REACH_LIMIT = POWER_OF_TWO(24),
    /* A window never starts lower. That cuts nothing, and keeps the scale of a zero finite. */
    LEAST_TOP = POWER_OF_TWO(-2 * TAME_OPERAND_EXPONENT),
    /* The code of 2^top, less this, is that of the window's unit, 2^(top - 23). */
    WINDOW_BITS = 23 << 23,
    /* This, less the code of a power of two, is that of its reciprocal. */
    RECIPROCAL_BASE = 2 * POWER_OF_TWO(0)
};

/* What the packer gathers about each lane of a block. Magnitudes of one format compare as integers. */
typedef struct {
    int32_t greatest_code[PANEL_LANES], left_out[PANEL_LANES], peak[PANEL_LANES], unit[PANEL_LANES];
} block_survey;

INLINED void start_survey(block_survey *survey)
{
    for (int i = 0; i < PANEL_LANES; i++) {
        survey->greatest_code[i] = survey->left_out[i] = survey->peak[i] = 0;
        survey->unit[i] = POWER_OF_TWO(TAME_OPERAND_EXPONENT);
    }
}

INLINED uint32_t flags_of(const asim_code_layout *layout, const block_survey *survey, int i)
{
    return (uint32_t)((survey->greatest_code[i] >= layout->least_nan) * HOLDS_NAN |
                      (survey->left_out[i] != 0) * NEEDS_GENERAL_CODE);
}

INLINED void read_hf32(const asim_code_layout *layout, const uint8_t *RESTRICT line, int32_t *RESTRICT codes)
{
    int places = FRACTION_BITS - layout->fraction_bits;
    uint32_t to_even = layout->hf32 == ASIM_RINT;
    uint32_t half = (UINT32_C(1) << (places - 1)) - (to_even || layout->ties_go_down);
    for (int i = 0; i < PANEL_LANES; i++) {
        uint32_t code = lane_of(line, i, 4), rounded = code + half + (code >> places & to_even);
        codes[i] = (int32_t)((magnitude_of(code) > INFINITE_MAGNITUDE ? (uint32_t)ALL_ONES_NAN : rounded) >> places);
    }
}

/* As bfloat16. What the scale would take out of its range is clamped, and so is not tame. */
INLINED void read_scaled(const asim_code_layout *layout, const uint8_t *RESTRICT line, int32_t *RESTRICT codes)
{
    enum { SIGN = 0x8000, INFINITE = 0x7F80, BFLOAT16_BINADE = 0x80 };
    for (int i = 0; i < PANEL_LANES; i++) codes[i] = layout->widened[lane_of(line, i, 2) & 0xFF];
    for (int i = 0; i < PANEL_LANES; i++) {
        int32_t scale = (int32_t)(lane_of(line, i, 2) >> 8), magnitude = codes[i] & (SIGN - 1);
        int32_t moved = lesser(greater(magnitude + (scale - E8M0_BIAS) * BFLOAT16_BINADE, 1), INFINITE);
        int32_t code = magnitude == 0 || magnitude >= INFINITE ? codes[i] : (codes[i] & SIGN) | moved;
        codes[i] = scale == E8M0_NAN ? SIGN - 1 : code;
    }
}

INLINED void read_codes(const asim_code_layout *layout, const uint8_t *RESTRICT line, int32_t *RESTRICT codes)
{
    if (layout->is_scaled) {
        read_scaled(layout, line, codes);
    } else if (layout->is_widened) {
        for (int i = 0; i < PANEL_LANES; i++) codes[i] = layout->widened[line[i]];
    } else if (layout->bytes == 1) {
        for (int i = 0; i < PANEL_LANES; i++) codes[i] = line[i];
    } else if (layout->hf32) {
        read_hf32(layout, line, codes);
    } else if (layout->bytes == 4) {
        memcpy(codes, line, PANEL_LANES * sizeof *codes);
    } else {
        uint16_t aligned[PANEL_LANES];
        memcpy(aligned, line, sizeof aligned);
        for (int i = 0; i < PANEL_LANES; i++) codes[i] = aligned[i];
    }
}

/* A code that is not tame becomes a zero. Masks stand in for branches, so that the loop is vectorised. */
INLINED void decode_codes(const asim_code_layout *layout, const int32_t *RESTRICT codes,
                                uint32_t *RESTRICT values, block_survey *RESTRICT survey)
{
    int32_t greatest_magnitude = (int32_t)(layout->sign_bit - 1), fraction_bits = layout->fraction_bits;
    int32_t least_kept = layout->least_kept, least = layout->least_tame, greatest = layout->greatest_tame;
    int32_t field_of_last_bit = 127 + 1 - layout->exponent_bias - fraction_bits;
    for (int i = 0; i < PANEL_LANES; i++) {
        int32_t stored = codes[i] & greatest_magnitude, code = stored & -(stored >= least_kept);
        int32_t is_tame = -((code >= least) & (code <= greatest));
        int32_t binade = greater((code >> fraction_bits) - 1, 0); /* subnormals share the lowest */
        int32_t significand = (code - (binade << fraction_bits)) & is_tame;
        float last_bit = as_float((uint32_t)((binade + field_of_last_bit) & is_tame) << 23);
        int32_t magnitude = (int32_t)as_code((float)significand * last_bit);
        int32_t lowest_bit = (int32_t)as_code((float)(significand & -significand) * last_bit);
        values[i] = (uint32_t)magnitude | (uint32_t)(codes[i] != stored) << 31;
        survey->greatest_code[i] = greater(survey->greatest_code[i], code);
        survey->left_out[i] |= code & ~is_tame;
        survey->peak[i] = greater(survey->peak[i], magnitude);
        survey->unit[i] = lesser(survey->unit[i], lowest_bit | (~is_tame & INT32_MAX));
    }
}

INLINED void pack_pairs(const uint32_t *RESTRICT even, const uint32_t *RESTRICT odd, const float *RESTRICT scale,
                              uint32_t *RESTRICT pairs)
{
    for (int i = 0; i < PANEL_LANES; i++) {
        int32_t low = (int32_t)(as_float(even[i]) * scale[i]), high = (int32_t)(as_float(odd[i]) * scale[i]);
        pairs[i] = ((uint32_t)low & 0xFFFF) | (uint32_t)high << 16;
    }
}

/* The code of a lane's reach, and the scale that makes integers of its values. A block that int16 cannot hold gets a
 * scale of 0, and a reach that only a block of zeros can be paired with. */
INLINED uint32_t reach_of(const block_survey *survey, int i, float *scale)
{
    int32_t reciprocal = RECIPROCAL_BASE - survey->unit[i];
    int32_t reach = (int32_t)as_code(as_float((uint32_t)survey->peak[i]) * as_float((uint32_t)reciprocal));
    int32_t fits = -(reach < POWER_OF_TWO(15));
    *scale = as_float((uint32_t)(reciprocal & fits));
    return (uint32_t)((reach & fits) | (REACH_LIMIT & ~fits));
}

INLINED uint32_t pack_block(const asim_packing *packing, const uint8_t *lines, uint32_t *words)
{
    const asim_code_layout *layout = packing->layout;
    int64_t pitch = packing->word_pitch;
    int depth = packing->depth;
    uint32_t *values = words + first_value_word(depth) * pitch;
    block_survey survey;
    start_survey(&survey);
    /* In two passes, since a wide load right after narrow stores would stall. */
    int32_t codes[FULL_BLOCK][PANEL_LANES];
    for (int k = 0; k < depth; k++) read_codes(layout, lines + k * packing->code_pitch, codes[k]);
    for (int k = 0; k < depth; k++) decode_codes(layout, codes[k], values + k * pitch, &survey);

    float scale[PANEL_LANES];
    uint32_t reaches[PANEL_LANES], flags[PANEL_LANES], all_flags = 0;
    for (int i = 0; i < PANEL_LANES; i++) {
        reaches[i] = reach_of(&survey, i, &scale[i]);
        flags[i] = flags_of(layout, &survey, i);
        all_flags |= flags[i];
    }
    memcpy(words + UNIT_WORD * pitch, survey.unit, sizeof survey.unit);
    memcpy(words + REACH_WORD * pitch, reaches, sizeof reaches);
    memcpy(words + FLAGS_WORD * pitch, flags, sizeof flags);
    for (int k = 0; k < depth; k += 2)
        pack_pairs(values + k * pitch, values + (k + 1) * pitch, scale, words + (FIRST_PAIR_WORD + k / 2) * pitch);
    return all_flags;
}

/* Each kernel compiles its own copy, for its instruction set. */
INLINED uint32_t pack_floats(const asim_packing *packing)
{
    uint32_t flags = 0;
    for (int64_t panel = 0; panel < packing->panels; panel++)
        flags |= pack_block(packing, packing->codes + panel * PANEL_LANES * packing->layout->bytes,
                            packing->words + panel * packing->panel_pitch);
    return flags;
}

INLINED void gauge_values(const asim_code_layout *layout, const uint32_t *RESTRICT values, uint32_t *RESTRICT gauges)
{
    int32_t bits = layout->gauge_bits, least = layout->least_gauge;
    for (int i = 0; i < PANEL_LANES; i++)
        gauges[i] = kept_if(magnitude_of(values[i]) != 0, (uint32_t)greater(magnitude_of(values[i]) & bits, least));
}

/* Each piece is what its bits add to those before it, so its subtraction is exact. */
INLINED void split_values(const asim_code_layout *layout, uint32_t *words, int64_t pitch)
{
    uint32_t values[PANEL_LANES], before = 0, kept = ~(uint32_t)(BINADE - 1);
    memcpy(values, words, sizeof values);
    for (int piece = 0; piece < layout->pieces; piece++, words += pitch, before = kept) {
        kept |= layout->piece_masks[piece];
        for (int i = 0; i < PANEL_LANES; i++)
            words[i] = as_code(as_float(values[i] & kept) - as_float(values[i] & before));
    }
}

/* In 128ths, for up to 3 fraction bits. It is close enough that the whole part of a sum of two is the exponent of the
 * product. With a zero, that is below -96. */
INLINED uint32_t log_of(uint32_t gauge)
{
    enum { LOG_OF_ZERO = -128 * 128 };
    uint32_t eighths = gauge >> 20 & 7, bulge = kept_if(eighths - 2 < 4, 8);
    return (kept_if(gauge != 0, (gauge >> 16) + bulge + 128) + (uint32_t)LOG_OF_ZERO) & 0xFFFF;
}

INLINED void pack_logs(uint32_t *RESTRICT even, const uint32_t *RESTRICT odd)
{
    for (int i = 0; i < PANEL_LANES; i++) even[i] = log_of(even[i]) | log_of(odd[i]) << 16;
}

INLINED void add_squares(const uint32_t *RESTRICT gauges, const uint32_t *RESTRICT values, float *RESTRICT squares)
{
    for (int i = 0; i < PANEL_LANES; i++) {
        float size = as_float((uint32_t)greater(magnitude_of(gauges[i]), magnitude_of(values[i])));
        squares[i] += size * size;
    }
}

/* Halving a code gives the square root or up to 6% more. The margin covers the roundings of every sum that it meets. */
INLINED uint32_t above_root_of(float x) { return kept_if(as_code(x) != 0, (as_code(x) + POWER_OF_TWO(0)) / 2 + 1024); }

INLINED void pair_lines(const block_survey *survey, int depth, uint32_t *words, int64_t pitch)
{
    float scale[PANEL_LANES], squares[PANEL_LANES] = {0};
    uint32_t units[PANEL_LANES], norms[PANEL_LANES];
    for (int k = 0; k < depth; k++) {
        const uint32_t *line = words + words_in_lines(k, 1) * pitch;
        add_squares(line + GAUGE_WORD * pitch, line + VALUE_WORD * pitch, squares);
    }
    for (int i = 0; i < PANEL_LANES; i++) {
        units[i] = kept_if(reach_of(survey, i, &scale[i]) != REACH_LIMIT, (uint32_t)survey->unit[i]);
        norms[i] = above_root_of(squares[i]);
    }
    memcpy(words + NORM_WORD * pitch, norms, sizeof norms);
    memcpy(words + UNIT_WORD * pitch, units, sizeof units);
    for (int k = 0; k < depth; k += 2) {
        uint32_t *even = words + words_in_lines(k, 1) * pitch, *odd = even + INTEGERS_WORD * pitch;
        pack_logs(even, odd);
        pack_pairs(even + VALUE_WORD * pitch, odd + VALUE_WORD * pitch, scale, odd);
    }
}

INLINED uint32_t pack_lines(const asim_packing *packing)
{
    const asim_code_layout *layout = packing->layout;
    int64_t pitch = packing->word_pitch;
    uint32_t all_flags = 0;
    for (int64_t panel = 0; panel < packing->panels; panel++) {
        const uint8_t *lines = packing->codes + panel * PANEL_LANES * layout->bytes;
        uint32_t *words = packing->words + panel * packing->panel_pitch;
        block_survey survey;
        start_survey(&survey);
        int32_t codes[MAX_LANES][PANEL_LANES];
        for (int k = 0; k < packing->depth; k++) read_codes(layout, lines + k * packing->code_pitch, codes[k]);
        for (int k = 0; k < packing->depth; k++) {
            uint32_t *line = words + words_in_lines(k, layout->pieces) * pitch, *values = line + VALUE_WORD * pitch;
            decode_codes(layout, codes[k], values, &survey);
            gauge_values(layout, values, line + GAUGE_WORD * pitch);
            if (layout->pieces > 1) split_values(layout, values, pitch);
        }
        if (layout->in_pairs) pair_lines(&survey, packing->depth, words, pitch);
        for (int i = 0; i < PANEL_LANES; i++) all_flags |= words[i] = flags_of(layout, &survey, i);
    }
    return all_flags;
}

#endif
