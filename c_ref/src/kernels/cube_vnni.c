/* The Cube's kernels for AVX-512 with VNNI. A tile of a strip's rows by some vectors stays in registers. */
#include "cube_floats.h"

#ifdef ASIM_X86_KERNELS
/* g++ 12 mistakes the undefined vectors in its own header for uninitialised ones. */
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define INLINED_VNNI INLINED TARGET_AVX512_VNNI

enum { WIDTH = 16, VECTORS = PANEL_LANES / WIDTH };

INLINED_VNNI __m512i load(const uint32_t *words) { return _mm512_loadu_si512(words); }
INLINED_VNNI __m512 load_floats(const uint32_t *words) { return _mm512_loadu_ps(words); }
INLINED_VNNI __m512i repeat(uint32_t word) { return _mm512_set1_epi32((int32_t)word); }
INLINED_VNNI __m512 repeat_float(uint32_t word) { return _mm512_set1_ps(as_float(word)); }

/* With the intrinsics, gcc 12 keeps each sum in two registers, and spills the operands. */
#define ADD_PRODUCTS(instruction, sums, a, b) __asm__(instruction " %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b))

/* ---- Integers ---- */

/* The instruction wants one operand unsigned. So lanes are raised by their sign bit's weight, and each sum is lowered
 * by that weight times the sum of its row. Modulo 2^32 this is exact. */

enum { QUAD = 4 };

INLINED_VNNI __m512i raised(__m512i codes, uint32_t sign_bit)
{
    __m512i flipped = _mm512_xor_si512(codes, _mm512_set1_epi8((char)sign_bit));
    return _mm512_and_si512(flipped, _mm512_set1_epi8((char)(2 * sign_bit - 1)));
}

/* Packs each value plus the sign bit's weight, less `lowered_by`. */
INLINED_VNNI void pack_quads(asim_packing packing, uint32_t lowered_by)
{
    uint32_t sign_bit = packing.layout->sign_bit;
    for (int64_t panel = 0; panel < packing.panels; panel++)
        for (int lane = 0; lane < PANEL_LANES; lane += WIDTH) {
            const uint8_t *codes = packing.codes + panel * PANEL_LANES + lane;
            __m512i quads = _mm512_setzero_si512();
            for (int k = QUAD - 1; k >= 0; k--) {
                __m128i line = _mm_loadu_si128((const __m128i *)(codes + k * packing.code_pitch));
                quads = _mm512_or_si512(_mm512_slli_epi32(quads, 8), _mm512_cvtepu8_epi32(line));
            }
            _mm512_storeu_si512(packing.words + panel * packing.panel_pitch + lane,
                                _mm512_sub_epi8(raised(quads, sign_bit), _mm512_set1_epi8((char)lowered_by)));
        }
}

TARGET_AVX512_VNNI static uint32_t pack_signed(const asim_packing *packing)
{
    pack_quads(*packing, packing->layout->sign_bit);
    return 0;
}

TARGET_AVX512_VNNI static uint32_t pack_raised(const asim_packing *packing)
{
    pack_quads(*packing, 0);
    return 0;
}

/* Each round rotates the bits of a word's index by one place, so four exchange its row and its column. */
INLINED_VNNI void transpose(__m512i words[WIDTH])
{
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, repeat(WIDTH / 2));
    UNROLLED
    for (int round = 1; round < WIDTH; round *= 2) {
        __m512i before[WIDTH];
        UNROLLED
        for (int i = 0; i < WIDTH; i++) before[i] = words[i];
        UNROLLED
        for (int i = 0; i < WIDTH; i++)
            words[i] = _mm512_permutex2var_epi32(before[i / 2], i % 2 ? high : low, before[WIDTH / 2 + i / 2]);
    }
}

/* Along k, the codes are quads already. */
TARGET_AVX512_VNNI static void pack_raised_along_k(const asim_packing *stored, int lanes)
{
    asim_packing packing = *stored;
    uint32_t sign_bit = packing.layout->sign_bit;
    for (int first = 0; first < PANEL_LANES; first += WIDTH)
        for (int k = 0; k < packing.depth; k += WIDTH * QUAD) {
            int count = lesser(packing.depth - k, WIDTH * QUAD);
            __m512i quads[WIDTH];
            UNROLLED
            for (int i = 0; i < WIDTH; i++) {
                const uint8_t *codes = packing.codes + lesser(first + i, lanes - 1) * packing.code_pitch + k;
                prefetch(codes, WIDTH * packing.code_pitch, 1); /* the lanes lie too far apart to be foreseen */
                quads[i] = raised(_mm512_maskz_loadu_epi8(UINT64_MAX >> (WIDTH * QUAD - count), codes), sign_bit);
            }
            transpose(quads);
            UNROLLED
            for (int i = 0; i < WIDTH; i++)
                if (i * QUAD < count)
                    _mm512_storeu_si512(packing.words + (k / QUAD + i) * PANEL_LANES + first, quads[i]);
        }
}

/* What raising the lanes adds to the sums of each row. */
TARGET_AVX512_VNNI static void find_excess(const asim_code_layout *layout, const uint32_t *rows, int64_t steps,
                                           uint32_t *excess)
{
    __m256i weight = _mm256_set1_epi8((char)layout->sign_bit), sums = _mm256_setzero_si256();
    for (int64_t step = 0; step < steps; step++) {
        __m256i quads = _mm256_loadu_si256((const __m256i *)(rows + step * STRIP_ROWS));
        sums = _mm256_add_epi32(sums, _mm256_dpbusd_epi32(_mm256_setzero_si256(), weight, quads));
    }
    _mm256_storeu_si256((__m256i *)excess, sums);
}

/* As many sums as the registers hold. A tile's vectors may lie in two panels. */
enum { TILE_VECTORS = 3 };

INLINED_VNNI void multiply_tile(const asim_strip *strip, int row_count, int64_t first, int vectors)
{
    const uint32_t *lanes[TILE_VECTORS], *rows = strip->rows;
    uint32_t *sums = strip->sums + first * WIDTH;
    int64_t pitch = strip->sum_pitch;
    __m512i tile[STRIP_ROWS][TILE_VECTORS], quads[TILE_VECTORS];
    for (int v = 0; v < vectors; v++) {
        lanes[v] = strip->lanes + (first + v) / VECTORS * strip->panel_pitch + (first + v) % VECTORS * WIDTH;
        for (int row = 0; row < row_count; row++) tile[row][v] = load(sums + row * pitch + v * WIDTH);
    }
    UNROLLED_TWICE
    for (int64_t step = 0; step < strip->steps; step++, rows += STRIP_ROWS) {
        for (int v = 0; v < vectors; v++) quads[v] = load(lanes[v] + strip->offsets[step]);
        UNROLLED
        for (int row = 0; row < row_count; row++)
            for (int v = 0; v < vectors; v++) ADD_PRODUCTS("vpdpbusd", tile[row][v], quads[v], repeat(rows[row]));
    }
    UNROLLED
    for (int row = 0; row < row_count; row++)
        for (int v = 0; v < vectors; v++) _mm512_storeu_si512(sums + row * pitch + v * WIDTH, tile[row][v]);
}

/* No vector is left to run alone. */
TARGET_AVX512_VNNI static void multiply_integers(const asim_strip *strip)
{
    for (int64_t first = 0, end = strip->panels * VECTORS, count; first < end; first += count) {
        count = strip->row_count <= 2 || end - first == 2 || end - first == 4 ? 2 : TILE_VECTORS;
        if (strip->row_count <= 2) multiply_tile(strip, 2, first, 2);
        else if (count == 2) multiply_tile(strip, STRIP_ROWS, first, 2);
        else multiply_tile(strip, STRIP_ROWS, first, TILE_VECTORS);
    }
}

const asim_strip_kernel asim_vnni_integers = {QUAD, 1, pack_signed, pack_raised, multiply_integers,
                                              find_excess, pack_raised_along_k};

/* ---- Floats ---- */

/* A whole strip's cut products take about as long as those of this many single rows. */
enum { MANY_ROWS = 6 };

TARGET_AVX512_VNNI static uint32_t pack_vnni_floats(const asim_packing *packing) { return pack_floats(packing); }

INLINED_VNNI __m512 larger_magnitude(__m512 a, __m512 b) { return _mm512_range_ps(a, b, 0x0B); }

INLINED_VNNI __m512 unit_below(__m512 top)
{
    __m512i binade = _mm512_and_si512(_mm512_castps_si512(top), repeat(EXPONENT_FIELD));
    return _mm512_castsi512_ps(_mm512_sub_epi32(_mm512_max_epi32(binade, repeat(LEAST_TOP)), repeat(WINDOW_BITS)));
}

/* x / unit, toward zero. */
INLINED_VNNI __m512i in_units(__m512 x, __m512 unit)
{
    __m512i reciprocal = _mm512_sub_epi32(repeat(RECIPROCAL_BASE), _mm512_castps_si512(unit));
    return _mm512_cvttps_epi32(_mm512_mul_ps(x, _mm512_castsi512_ps(reciprocal)));
}

/* units * unit, cut to 24 bits. */
INLINED_VNNI __m512 from_units(__m512i units, __m512 unit)
{
    return _mm512_mul_ps(_mm512_cvt_roundepi32_ps(units, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC), unit);
}

/* The sums of one row and one vector over a block: `units` times `unit`. */
typedef struct {
    __m512i units;
    __m512 unit;
} block_sums;

INLINED_VNNI __m512 product_of(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int64_t word)
{
    return _mm512_mul_ps(load_floats(lanes + word * pitch), repeat_float(row[word * PANEL_LANES]));
}

INLINED_VNNI void sum_whole_products(const uint32_t *rows, const uint32_t *lanes, int64_t pitch, int depth,
                                     block_sums sums[VECTORS][STRIP_ROWS])
{
    __m512i dots[STRIP_ROWS][VECTORS];
    for (int row = 0; row < STRIP_ROWS; row++)
        for (int v = 0; v < VECTORS; v++) dots[row][v] = _mm512_setzero_si512();
    UNROLLED
    for (int word = FIRST_PAIR_WORD; word < first_value_word(depth); word++)
        for (int row = 0; row < STRIP_ROWS; row++)
            for (int v = 0; v < VECTORS; v++)
                ADD_PRODUCTS("vpdpwssd", dots[row][v], load(lanes + word * pitch + v * WIDTH),
                             repeat(rows[word * PANEL_LANES + row]));
    for (int row = 0; row < STRIP_ROWS; row++)
        for (int v = 0; v < VECTORS; v++) {
            sums[v][row].units = dots[row][v];
            sums[v][row].unit = product_of(rows + row, lanes + v * WIDTH, pitch, UNIT_WORD);
        }
}

/* Of one row, whose products stay in registers. */
INLINED_VNNI void sum_cut_row(const uint32_t *row, const uint32_t *lanes, int64_t pitch, int depth, block_sums *sums)
{
    enum { CHAINS = 4 }; /* independent of each other, to hide the latency */
    __m512 products[FULL_BLOCK], tops[CHAINS];
    __m512i units[CHAINS];
    UNROLLED
    for (int k = 0; k < depth; k++) {
        products[k] = product_of(row, lanes, pitch, first_value_word(depth) + k);
        tops[k % CHAINS] = k < CHAINS ? products[k] : larger_magnitude(tops[k % CHAINS], products[k]);
    }
    __m512 unit = unit_below(larger_magnitude(larger_magnitude(tops[0], tops[1]), larger_magnitude(tops[2], tops[3])));
    UNROLLED
    for (int k = 0; k < depth; k++) {
        __m512i cut = in_units(products[k], unit);
        units[k % CHAINS] = k < CHAINS ? cut : _mm512_add_epi32(units[k % CHAINS], cut);
    }
    sums->units = _mm512_add_epi32(_mm512_add_epi32(units[0], units[1]), _mm512_add_epi32(units[2], units[3]));
    sums->unit = unit;
}

/* Of every row. It multiplies twice, but the rows hide each other's latency. */
INLINED_VNNI void sum_cut_strip(const uint32_t *rows, const uint32_t *lanes, int64_t pitch, int depth,
                                block_sums sums[STRIP_ROWS])
{
    __m512 tops[STRIP_ROWS], unit[STRIP_ROWS];
    __m512i units[STRIP_ROWS];
    for (int row = 0; row < STRIP_ROWS; row++) tops[row] = _mm512_setzero_ps();
    ROLLED
    for (int word = first_value_word(depth); word < words_in_block(depth); word++)
        for (int row = 0; row < STRIP_ROWS; row++)
            tops[row] = larger_magnitude(tops[row], product_of(rows + row, lanes, pitch, word));
    for (int row = 0; row < STRIP_ROWS; row++) {
        sums[row].unit = unit[row] = unit_below(tops[row]);
        units[row] = _mm512_setzero_si512();
    }
    ROLLED
    for (int word = first_value_word(depth); word < words_in_block(depth); word++)
        for (int row = 0; row < STRIP_ROWS; row++)
            units[row] = _mm512_add_epi32(units[row], in_units(product_of(rows + row, lanes, pitch, word), unit[row]));
    for (int row = 0; row < STRIP_ROWS; row++) sums[row].units = units[row];
}

INLINED_VNNI __m512 joined(__m512 c, const block_sums *sums)
{
    __m512 sum = from_units(sums->units, sums->unit), unit = unit_below(larger_magnitude(c, sum));
    return from_units(_mm512_add_epi32(in_units(c, unit), in_units(sum, unit)), unit);
}

/* Bit v * STRIP_ROWS + row is set if some lane of vector v may have a product cut. */
INLINED_VNNI unsigned vectors_with_cuts(const uint32_t *rows, const uint32_t *lanes, int64_t pitch)
{
    __m512i first = load(lanes + REACH_WORD * pitch), second = load(lanes + REACH_WORD * pitch + WIDTH);
    /* Each vector's greatest reach comes to fill one half. */
    __m512i reach = _mm512_max_epi32(_mm512_shuffle_i32x4(first, second, 0x44),
                                     _mm512_shuffle_i32x4(first, second, 0xEE));
    reach = _mm512_max_epi32(reach, _mm512_shuffle_i32x4(reach, reach, 0xB1));
    reach = _mm512_max_epi32(reach, _mm512_shuffle_epi32(reach, _MM_PERM_BADC));
    reach = _mm512_max_epi32(reach, _mm512_shuffle_epi32(reach, _MM_PERM_CDAB));
    __m256i of_rows = _mm256_loadu_si256((const __m256i *)(rows + REACH_WORD * PANEL_LANES));
    __m512 products = _mm512_mul_ps(_mm512_castsi512_ps(reach), _mm512_castsi512_ps(_mm512_broadcast_i32x8(of_rows)));
    return _mm512_cmp_ps_mask(products, repeat_float(REACH_LIMIT), _CMP_GE_OQ);
}

/* The dot products are taken for the whole tile, so they must spare more than one row its cut products. */
INLINED_VNNI bool dots_pay(int row_count, unsigned cuts)
{
    return __builtin_popcount(cuts) < lesser(MANY_ROWS, row_count - 1);
}

INLINED_VNNI void add_block(const uint32_t *rows, int row_count, const uint32_t *lanes, int64_t pitch, int depth,
                           uint32_t *accumulators, int64_t sum_pitch)
{
    block_sums sums[VECTORS][STRIP_ROWS];
    unsigned both = vectors_with_cuts(rows, lanes, pitch);
    unsigned cuts[VECTORS] = {both % (1 << STRIP_ROWS), both >> STRIP_ROWS};
    if (dots_pay(row_count, cuts[0]) || dots_pay(row_count, cuts[1]))
        sum_whole_products(rows, lanes, pitch, depth, sums);
    else
        cuts[0] = cuts[1] = (1u << row_count) - 1;
    for (int v = 0; v < VECTORS; v++) {
        if (__builtin_popcount(cuts[v]) >= MANY_ROWS) {
            sum_cut_strip(rows, lanes + v * WIDTH, pitch, depth, sums[v]);
            continue;
        }
        for (unsigned left = cuts[v]; left; left &= left - 1)
            sum_cut_row(rows + __builtin_ctz(left), lanes + v * WIDTH, pitch, depth, &sums[v][__builtin_ctz(left)]);
    }
    for (int row = 0; row < row_count; row++, accumulators += sum_pitch)
        for (int v = 0; v < VECTORS; v++) {
            uint32_t *c = accumulators + v * WIDTH;
            _mm512_storeu_ps(c, joined(load_floats(c), &sums[v][row]));
        }
}

INLINED_VNNI void multiply_blocks(asim_strip strip, int depth)
{
    for (int64_t panel = 0; panel < strip.panels; panel++)
        for (int64_t step = 0; step < strip.steps; step++)
            add_block(rows_at(strip.rows, words_in_block(depth), step), strip.row_count,
                      strip.lanes + panel * strip.panel_pitch + strip.offsets[step], strip.word_pitch, depth,
                      strip.sums + panel * PANEL_LANES, strip.sum_pitch);
}

/* A constant depth lets the loops be unrolled. */
TARGET_AVX512_VNNI static void multiply_floats(const asim_strip *strip)
{
    if (strip->depth == FULL_BLOCK) multiply_blocks(*strip, FULL_BLOCK);
    else if (strip->depth == HALF_BLOCK) multiply_blocks(*strip, HALF_BLOCK);
    else multiply_blocks(*strip, SHORT_BLOCK);
}

const asim_strip_kernel asim_vnni_floats = {0, 1, pack_vnni_floats, pack_vnni_floats, multiply_floats, NULL, NULL};
#endif
