/* The Cube's kernels for AVX2. Integers are widened to int16, since the multiply-add of bytes saturates. */
#include "cube_floats.h"

#ifdef ASIM_X86_KERNELS
#include <immintrin.h>

#define INLINED_AVX2 INLINED TARGET_AVX2

enum { WIDTH = 8 };

INLINED_AVX2 __m256i load(const uint32_t *words) { return _mm256_loadu_si256((const __m256i *)words); }
INLINED_AVX2 __m256 load_floats(const uint32_t *words) { return _mm256_castsi256_ps(load(words)); }
INLINED_AVX2 void store(uint32_t *words, __m256i x) { _mm256_storeu_si256((__m256i *)words, x); }
INLINED_AVX2 __m256i repeat(uint32_t word) { return _mm256_set1_epi32((int32_t)word); }
INLINED_AVX2 __m256 repeat_float(uint32_t word) { return _mm256_set1_ps(as_float(word)); }

INLINED_AVX2 __m256i add_pair_products(__m256i sums, __m256i a, __m256i b)
{
    return _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
}

/* ---- Integers ---- */

/* As many sums as the 16 registers can hold beside their operands. */
enum { TILE_ROWS = 4, TILE_VECTORS = 2 };

INLINED_AVX2 void pack_integer_panel(const uint8_t *RESTRICT even, const uint8_t *RESTRICT odd, uint32_t sign_bit,
                                    uint32_t *RESTRICT pairs)
{
    for (int i = 0; i < PANEL_LANES; i++)
        pairs[i] = (uint16_t)integer_of(even[i], sign_bit) | (uint32_t)(uint16_t)integer_of(odd[i], sign_bit) << 16;
}

TARGET_AVX2 static uint32_t pack_integers(const asim_packing *packing)
{
    for (int64_t panel = 0; panel < packing->panels; panel++) {
        const uint8_t *codes = packing->codes + panel * PANEL_LANES;
        pack_integer_panel(codes, codes + packing->code_pitch, packing->layout->sign_bit,
                           packing->words + panel * packing->panel_pitch);
    }
    return 0;
}

INLINED_AVX2 void multiply_tile(const asim_strip *strip, const uint32_t *rows, const uint32_t *lanes, uint32_t *sums)
{
    __m256i tile[TILE_ROWS][TILE_VECTORS];
    int64_t pitch = strip->sum_pitch;
    for (int row = 0; row < TILE_ROWS; row++)
        for (int v = 0; v < TILE_VECTORS; v++) tile[row][v] = load(sums + row * pitch + v * WIDTH);
    UNROLLED_TWICE
    for (int64_t step = 0; step < strip->steps; step++, rows += STRIP_ROWS) {
        const uint32_t *line = lanes + strip->offsets[step];
        for (int v = 0; v < TILE_VECTORS; v++)
            for (int row = 0; row < TILE_ROWS; row++)
                tile[row][v] = add_pair_products(tile[row][v], load(line + v * WIDTH), repeat(rows[row]));
    }
    for (int row = 0; row < TILE_ROWS; row++)
        for (int v = 0; v < TILE_VECTORS; v++) store(sums + row * pitch + v * WIDTH, tile[row][v]);
}

TARGET_AVX2 static void multiply_integers(const asim_strip *strip)
{
    for (int64_t panel = 0; panel < strip->panels; panel++)
        for (int row = 0; row < strip->row_count; row += TILE_ROWS)
            for (int lane = 0; lane < PANEL_LANES; lane += TILE_VECTORS * WIDTH)
                multiply_tile(strip, strip->rows + row, strip->lanes + panel * strip->panel_pitch + lane,
                              strip->sums + row * strip->sum_pitch + panel * PANEL_LANES + lane);
}

const asim_strip_kernel asim_avx2_integers = {2, 1, pack_integers, pack_integers, multiply_integers, NULL, NULL};

/* ---- Floats ---- */

/* A whole strip's cut products take about as long as those of this many single rows. */
enum { MANY_ROWS = 5 };

TARGET_AVX2 static uint32_t pack_avx2_floats(const asim_packing *packing) { return pack_floats(packing); }

INLINED_AVX2 __m256i binade_of(__m256 x) { return _mm256_and_si256(_mm256_castps_si256(x), repeat(EXPONENT_FIELD)); }
INLINED_AVX2 __m256 unit_below(__m256i top) { return _mm256_castsi256_ps(_mm256_sub_epi32(top, repeat(WINDOW_BITS))); }

/* x / unit, toward zero. */
INLINED_AVX2 __m256i in_units(__m256 x, __m256 unit)
{
    __m256i reciprocal = _mm256_sub_epi32(repeat(RECIPROCAL_BASE), _mm256_castps_si256(unit));
    return _mm256_cvttps_epi32(_mm256_mul_ps(x, _mm256_castsi256_ps(reciprocal)));
}

/* Cuts an integer below 2^30 to 24 bits first, so that the conversion has nothing to round. */
INLINED_AVX2 __m256 truncated(__m256i units)
{
    __m256i magnitude = _mm256_abs_epi32(units);
    __m256i high = _mm256_castps_si256(_mm256_cvtepi32_ps(_mm256_srli_epi32(magnitude, 24)));
    __m256i lost = _mm256_subs_epu16(_mm256_srli_epi32(high, 23), repeat(126)); /* the length of `high` in bits */
    return _mm256_cvtepi32_ps(_mm256_sign_epi32(_mm256_sllv_epi32(_mm256_srlv_epi32(magnitude, lost), lost), units));
}

/* The same below 2^25, where at most one bit is lost. */
INLINED_AVX2 __m256 truncated_after_carry(__m256i units)
{
    __m256i magnitude = _mm256_abs_epi32(units);
    magnitude = _mm256_andnot_si256(_mm256_srli_epi32(magnitude, 24), magnitude);
    return _mm256_cvtepi32_ps(_mm256_sign_epi32(magnitude, units));
}

/* The sums of one row over a block: `units` times `unit`. */
typedef struct {
    __m256i units;
    __m256 unit;
} block_sums;

INLINED_AVX2 __m256 product_of(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int64_t word)
{
    return _mm256_mul_ps(load_floats(lanes + word * pitch), repeat_float(row[word * PANEL_LANES]));
}

INLINED_AVX2 void sum_whole_products(const uint32_t *rows, const uint32_t *lanes, int64_t pitch, int depth,
                                     block_sums sums[STRIP_ROWS])
{
    __m256i dots[STRIP_ROWS];
    for (int row = 0; row < STRIP_ROWS; row++) dots[row] = _mm256_setzero_si256();
    for (int word = FIRST_PAIR_WORD; word < first_value_word(depth); word++) {
        __m256i pairs = load(lanes + word * pitch);
        for (int row = 0; row < STRIP_ROWS; row++)
            dots[row] = add_pair_products(dots[row], pairs, repeat(rows[word * PANEL_LANES + row]));
    }
    for (int row = 0; row < STRIP_ROWS; row++) {
        sums[row].units = dots[row];
        sums[row].unit = product_of(rows + row, lanes, pitch, UNIT_WORD);
    }
}

/* Of `count` rows. It is faster to multiply twice than to store the products. */
INLINED_AVX2 void sum_cut_products(const uint32_t *rows, int count, const uint32_t *lanes, int64_t pitch, int depth,
                                   block_sums *sums)
{
    __m256 unit[STRIP_ROWS];
    __m256i tops[STRIP_ROWS], units[STRIP_ROWS];
    for (int row = 0; row < count; row++) tops[row] = repeat(LEAST_TOP);
    ROLLED
    for (int word = first_value_word(depth); word < words_in_block(depth); word++)
        for (int row = 0; row < count; row++)
            tops[row] = _mm256_max_epi32(tops[row], binade_of(product_of(rows + row, lanes, pitch, word)));
    for (int row = 0; row < count; row++) {
        sums[row].unit = unit[row] = unit_below(tops[row]);
        units[row] = _mm256_setzero_si256();
    }
    ROLLED
    for (int word = first_value_word(depth); word < words_in_block(depth); word++)
        for (int row = 0; row < count; row++)
            units[row] = _mm256_add_epi32(units[row], in_units(product_of(rows + row, lanes, pitch, word), unit[row]));
    for (int row = 0; row < count; row++) sums[row].units = units[row];
}

INLINED_AVX2 __m256 joined(__m256 c, __m256 sum)
{
    __m256 unit = unit_below(_mm256_max_epi32(_mm256_max_epi32(binade_of(sum), repeat(LEAST_TOP)), binade_of(c)));
    return _mm256_mul_ps(truncated_after_carry(_mm256_add_epi32(in_units(c, unit), in_units(sum, unit))), unit);
}

/* A bit for each row in which some lane may have a product cut. */
INLINED_AVX2 unsigned rows_with_cuts(const uint32_t *rows, const uint32_t *lanes, int64_t pitch)
{
    __m256i reach = load(lanes + REACH_WORD * pitch);
    reach = _mm256_max_epi32(reach, _mm256_permute2x128_si256(reach, reach, 1));
    reach = _mm256_max_epi32(reach, _mm256_shuffle_epi32(reach, 0x4E));
    reach = _mm256_max_epi32(reach, _mm256_shuffle_epi32(reach, 0xB1));
    __m256 products = _mm256_mul_ps(_mm256_castsi256_ps(reach), load_floats(rows + REACH_WORD * PANEL_LANES));
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(products, repeat_float(REACH_LIMIT), _CMP_GE_OQ));
}

INLINED_AVX2 void add_block(const uint32_t *rows, int row_count, const uint32_t *lanes, int64_t pitch, int depth,
                           uint32_t *accumulators, int64_t sum_pitch)
{
    block_sums sums[STRIP_ROWS];
    unsigned cut = rows_with_cuts(rows, lanes, pitch);
    if (__builtin_popcount(cut) < lesser(MANY_ROWS, row_count - 1)) sum_whole_products(rows, lanes, pitch, depth, sums);
    else cut = (1u << row_count) - 1;
    if (__builtin_popcount(cut) >= MANY_ROWS) {
        sum_cut_products(rows, STRIP_ROWS, lanes, pitch, depth, sums);
    } else {
        for (; cut; cut &= cut - 1)
            sum_cut_products(rows + __builtin_ctz(cut), 1, lanes, pitch, depth, &sums[__builtin_ctz(cut)]);
    }
    /* Two short loops let more rows overlap than one long one. */
    __m256 values[STRIP_ROWS];
    for (int row = 0; row < row_count; row++) values[row] = _mm256_mul_ps(truncated(sums[row].units), sums[row].unit);
    for (int row = 0; row < row_count; row++, accumulators += sum_pitch)
        store(accumulators, _mm256_castps_si256(joined(load_floats(accumulators), values[row])));
}

INLINED_AVX2 void multiply_blocks(asim_strip strip, int depth)
{
    for (int64_t panel = 0; panel < strip.panels; panel++)
        for (int64_t step = 0; step < strip.steps; step++)
            for (int lane = 0; lane < PANEL_LANES; lane += WIDTH)
                add_block(rows_at(strip.rows, words_in_block(depth), step), strip.row_count,
                          strip.lanes + panel * strip.panel_pitch + strip.offsets[step] + lane, strip.word_pitch, depth,
                          strip.sums + panel * PANEL_LANES + lane, strip.sum_pitch);
}

TARGET_AVX2 static void multiply_floats(const asim_strip *strip)
{
    if (strip->depth == FULL_BLOCK) multiply_blocks(*strip, FULL_BLOCK);
    else if (strip->depth == HALF_BLOCK) multiply_blocks(*strip, HALF_BLOCK);
    else multiply_blocks(*strip, SHORT_BLOCK);
}

const asim_strip_kernel asim_avx2_floats = {0, 1, pack_avx2_floats, pack_avx2_floats, multiply_floats, NULL, NULL};
#endif
