/* The kernel for any accumulator design. It follows block_sum.c, on the host's floats.
 *
 * Why its bits are exact. The operands and biases are the tame ones of cube_floats.h, so every term and sum is a
 * multiple of 2^-110 and below 2^95: nothing is flushed or overflows, and a sum of zero is +0.
 * - A product of two values is an exact double. If they have 24 bits between them, it is an exact float too.
 * - To cut is to scale by a power of two and drop the fraction. Cut terms are whole numbers, which are added as int32
 *   while that holds them, and then as doubles, below 2^53. A scaled float may be subnormal, but keeps its sign.
 * - A sum that a double may not hold is kept as a pair, and rounded to odd. If even a pair cannot hold it, the result
 *   is a NaN, which tells the caller to run the general code.
 * - The one rounding, that of the new c, is done on the bits of its double. */
#ifndef ASIM_KERNELS_CUBE_DESIGNS_H
#define ASIM_KERNELS_CUBE_DESIGNS_H

#include "../units/block_sum.h"
#include "cube_vectors.h"

/* A tile is some rows by one vector of lanes. As doubles, a row's halves follow each other. */
enum { TILE_ROWS = 4, TILE_HALVES = TILE_ROWS * HALVES };

#define FOR_EACH_ROW(row) UNROLLED for (int row = 0; row < TILE_ROWS; row++)
#define FOR_EACH_HALF(i) UNROLLED for (int i = 0; i < TILE_HALVES; i++)

/* A tile's operands over a stretch of k, which is whole blocks. A line is one value of k; a block may span steps. */
typedef struct {
    const asim_design_numbers *design;
    const uint32_t *rows, *lanes;
    int64_t word_pitch;
    int lines;
    int32_t row_at[MAX_LANES], lane_at[MAX_LANES]; /* each line's gauge */
} tile_stretch;

/* Lines from `first` up to `end`, `stride` apart. */
typedef struct {
    int first, end, stride;
} line_range;

VECTORISED floats lane_word(const tile_stretch *tile, int line, int word)
{
    return load_floats(tile->lanes + tile->lane_at[line] + word * tile->word_pitch);
}

VECTORISED float row_word(const tile_stretch *tile, int line, int word, int row)
{
    return as_float((tile->rows + tile->row_at[line])[word * PANEL_LANES + row]);
}

VECTORISED floats product_of(const tile_stretch *tile, int line, int word, int row)
{
    return lane_word(tile, line, word) * row_word(tile, line, word, row);
}

/* Of a word of the row and a word of the lanes. */
VECTORISED doubles long_product(const tile_stretch *tile, int line, int of_row, int of_lanes, int i)
{
    double factor = row_word(tile, line, of_row, i / HALVES);
    return half_of_floats(lane_word(tile, line, of_lanes), i % HALVES) * factor;
}

VECTORISED floats floats_of_row(const doubles *c, int row)
{
    return nearest_floats(c[HALVES * row], c[HALVES * row + 1]);
}

/* A power of two moved down by this many places; and the reciprocal of that. */
VECTORISED doubles unit_below(doubles top, int places) { return (doubles)((double_codes)top - binades(places)); }

VECTORISED doubles scale_below(doubles top, int places)
{
    return (doubles)(binades(2 * DOUBLE_EXPONENT_BIAS + places) - (double_codes)top);
}

/* The leading bit. A zero's is below that of any other number, and high enough for its scale to be finite. */
VECTORISED doubles top_of(doubles x)
{
    double_codes zeros = {0};
    return greater_doubles(lead_of(x), (doubles)(zeros + binades(DOUBLE_EXPONENT_BIAS / 2)));
}

VECTORISED doubles cut(doubles x, doubles top, int places, bool floors)
{
    return whole_doubles(x * scale_below(top, places), floors) * unit_below(top, places);
}

VECTORISED doubles rounded_result(const asim_design_numbers *design, doubles sum)
{
    int places = DOUBLE_FRACTION_BITS - design->result_bits;
    uint64_t lost = (UINT64_C(1) << places) - 1, to_even = design->rounds;
    double_codes code = (double_codes)sum;
    return (doubles)((code + (to_even * (lost / 2)) + (code >> places & to_even)) & ~lost);
}

/* ---- The sum of a block's cut products ---- */

typedef struct {
    doubles sum[TILE_HALVES], top[TILE_HALVES];
} window;

/* In floats and int32. If `c` is not NULL, the window hangs from it too. */
VECTORISED void sum_short_terms(const tile_stretch *tile, line_range lines, const doubles *c, int pieces, bool floors,
                                window *found)
{
    enum { TOP_OF_ZEROS = POWER_OF_TWO(-96) }; /* only for the scale, which it keeps finite */
    int places = tile->design->fraction_bits;
    ints tops[TILE_ROWS];
    floats scales[TILE_ROWS];
    FOR_EACH_ROW(row) tops[row] = c ? (ints)floats_of_row(c, row) & INT32_MAX : repeated(0);
    for (int line = lines.first; line < lines.end; line += lines.stride)
        FOR_EACH_ROW(row) tops[row] = greater_ints(tops[row], (ints)product_of(tile, line, GAUGE_WORD, row));
    FOR_EACH_ROW(row) {
        tops[row] &= repeated(EXPONENT_FIELD);
        ints unit = greater_ints(tops[row], repeated(TOP_OF_ZEROS)) - places * BINADE;
        scales[row] = (floats)(repeated(RECIPROCAL_BASE) - unit);
    }

    doubles units[TILE_HALVES] = {{0}};
    for (int line = lines.first; line < lines.end;) {
        ints run[TILE_ROWS] = {{0}};
        int end = lesser(line + tile->design->int32_lines * lines.stride, lines.end);
        for (; line < end; line += lines.stride)
            for (int a = VALUE_WORD; a < VALUE_WORD + pieces; a++)
                FOR_EACH_ROW(row) UNROLLED for (int b = VALUE_WORD; b < VALUE_WORD + pieces; b++) {
                    floats product = lane_word(tile, line, b) * row_word(tile, line, a, row);
                    SEAL(product); /* an operand times the scale could overflow */
                    run[row] += whole_ints(product * scales[row], floors);
                }
        FOR_EACH_HALF(i) units[i] += half_of_ints(run[i / HALVES], i % HALVES);
    }
    FOR_EACH_HALF(i) {
        found->top[i] = top_of(half_of_floats((floats)tops[i / HALVES], i % HALVES));
        found->sum[i] = units[i] * unit_below(found->top[i], places);
    }
}

/* The same in doubles, for long products and wide windows. */
VECTORISED void sum_long_terms(const tile_stretch *tile, line_range lines, const doubles *c, bool floors, window *found)
{
    int places = tile->design->fraction_bits, end_word = VALUE_WORD + tile->design->pieces;
    doubles tops[TILE_HALVES], units[TILE_HALVES] = {{0}};
    FOR_EACH_HALF(i) tops[i] = c ? lead_of(c[i]) : units[i];
    for (int line = lines.first; line < lines.end; line += lines.stride)
        FOR_EACH_HALF(i) tops[i] = greater_doubles(tops[i], long_product(tile, line, GAUGE_WORD, GAUGE_WORD, i));
    FOR_EACH_HALF(i) tops[i] = top_of(tops[i]);
    for (int line = lines.first; line < lines.end; line += lines.stride)
        for (int a = VALUE_WORD; a < end_word; a++)
            for (int b = VALUE_WORD; b < end_word; b++)
                FOR_EACH_HALF(i)
                    units[i] += whole_doubles(long_product(tile, line, a, b, i) * scale_below(tops[i], places), floors);
    FOR_EACH_HALF(i) {
        found->top[i] = tops[i];
        found->sum[i] = units[i] * unit_below(tops[i], places);
    }
}

/* Apart from its caller, whose numbers would crowd these loops out of the registers. */
VECTOR_TARGET OUTLINED void sum_window(const tile_stretch *tile, line_range lines, const doubles *c, window *found)
{
    bool floors = tile->design->floors, are_short = tile->design->int32_lines != 0;
    if (floors && are_short) sum_short_terms(tile, lines, c, 1, true, found);
    else if (floors) sum_long_terms(tile, lines, c, true, found);
    else if (!are_short) sum_long_terms(tile, lines, c, false, found);
    else if (tile->design->pieces == 1) sum_short_terms(tile, lines, c, 1, false, found);
    else sum_short_terms(tile, lines, c, PIECES, false, found);
}

/* ---- How that sum meets c ---- */

VECTORISED void merge_halves(int places, const window *odd, window *even)
{
    FOR_EACH_HALF(i) {
        doubles top = even->top[i] = greater_doubles(even->top[i], odd->top[i]);
        even->sum[i] = cut(even->sum[i], top, places, true) + cut(odd->sum[i], top, places, true);
    }
}

VECTORISED doubles join_after(const asim_design_numbers *design, doubles sum, doubles top, doubles c)
{
    int places = design->fraction_bits;
    if (design->join == ASIM_JOIN_HALVES)
        c = (doubles)((double_codes)c & (double_codes)(lead_of(c) >= unit_below(top, places + 1)));
    sum = cut(sum, top, places + FINEST_SUM_BITS, true) + cut(c, top, places, true);
    return cut(sum, top_of(sum), places + EXTRA_SUM_BITS, true);
}

VECTORISED void add_cut_blocks(const tile_stretch *tile, bool floors, doubles *RESTRICT c)
{
    const asim_design_numbers design = *tile->design;
    int places = design.fraction_bits, parts = design.join == ASIM_JOIN_HALVES ? 2 : 1;
    for (int first = 0; first < tile->lines; first += design.block) {
        window windows[2], *block = windows;
        for (int part = 0; part < parts; part++) {
            line_range lines = {first + part, lesser(first + design.block, tile->lines), parts};
            sum_window(tile, lines, design.join == ASIM_JOIN_ALIGNED ? c : NULL, &windows[part]);
        }
        if (parts == 2) merge_halves(places, &windows[1], block);
        if (design.join == ASIM_JOIN_SEPARATE)
            FOR_EACH_HALF(i) {
                block->sum[i] = cut(block->sum[i], top_of(block->sum[i]), places, floors);
                block->top[i] = top_of(block->sum[i]);
            }
        FOR_EACH_HALF(i) block->top[i] = greater_doubles(block->top[i], lead_of(c[i]));

        if (design.join == ASIM_JOIN_AFTER || design.join == ASIM_JOIN_HALVES) {
            FOR_EACH_HALF(i) c[i] = join_after(&design, block->sum[i], block->top[i], c[i]);
        } else if (design.cuts_c) {
            FOR_EACH_HALF(i)
                c[i] = cut(block->sum[i], block->top[i], places, floors) + cut(c[i], block->top[i], places, floors);
        } else {
            FOR_EACH_HALF(i) c[i] = odd_double(exact_sum(cut(block->sum[i], block->top[i], places, floors), c[i]));
        }
        FOR_EACH_HALF(i) c[i] = rounded_result(&design, c[i]);
    }
}

/* ---- The designs that cut nothing ---- */

/* A tile's c. Only the exact design carries a low part from block to block. */
typedef struct {
    doubles high[TILE_HALVES], low[TILE_HALVES];
    double_codes lost[TILE_HALVES]; /* the bits of whatever the pair could not hold */
} tile_sums;

/* Whether the products lie so close together that a double holds their sum. */
VECTORISED bool fit_a_double(const tile_stretch *tile, int first, int end)
{
    if (tile->design->always_fits) return true;
    ints tops[TILE_ROWS] = {{0}}, bottoms[TILE_ROWS], too_far = {0};
    FOR_EACH_ROW(row) bottoms[row] = repeated(INT32_MAX);
    for (int line = first; line < end; line++)
        FOR_EACH_ROW(row) {
            ints gauge = (ints)product_of(tile, line, GAUGE_WORD, row);
            tops[row] = greater_ints(tops[row], gauge);
            bottoms[row] = lesser_ints(bottoms[row], (gauge - 1) & INT32_MAX); /* a zero counts as the greatest */
        }
    FOR_EACH_ROW(row) too_far |= tops[row] - bottoms[row] - 1 > tile->design->widest_spread * BINADE;
    return !any_of(too_far);
}

VECTORISED void add_to_pair(tile_sums *c, int i, doubles term)
{
    double_pair high = exact_sum(c->high[i], term), low = exact_sum(c->low[i], high.low);
    c->high[i] = high.high;
    c->low[i] = low.high;
    c->lost[i] |= (double_codes)low.low;
}

VECTORISED void round_pairs(const asim_design_numbers *design, tile_sums *c)
{
    doubles zeros = {0};
    FOR_EACH_HALF(i) {
        c->high[i] = rounded_result(design, odd_double(exact_sum(c->high[i], c->low[i])));
        c->low[i] = zeros;
    }
}

VECTORISED void add_exact_blocks(const tile_stretch *tile, tile_sums *RESTRICT c)
{
    const asim_design_numbers design = *tile->design;
    for (int first = 0; first < tile->lines; first += design.block) {
        int end = lesser(first + design.block, tile->lines);
        if (!fit_a_double(tile, first, end)) {
            for (int line = first; line < end; line++)
                FOR_EACH_HALF(i) add_to_pair(c, i, long_product(tile, line, VALUE_WORD, VALUE_WORD, i));
            if (design.join != ASIM_JOIN_EXACT) round_pairs(&design, c);
            continue;
        }
        doubles sums[TILE_HALVES] = {{0}};
        for (int line = first; line < end; line++)
            FOR_EACH_HALF(i) sums[i] += long_product(tile, line, VALUE_WORD, VALUE_WORD, i);
        if (design.join == ASIM_JOIN_EXACT) FOR_EACH_HALF(i) add_to_pair(c, i, sums[i]);
        else FOR_EACH_HALF(i) c->high[i] = rounded_result(&design, odd_double(exact_sum(c->high[i], sums[i])));
    }
}

/* Exact floats, each added as the host adds them. */
VECTORISED void add_float_chain(const tile_stretch *tile, doubles *RESTRICT c)
{
    floats sums[TILE_ROWS];
    FOR_EACH_ROW(row) sums[row] = floats_of_row(c, row);
    for (int line = 0; line < tile->lines; line++)
        FOR_EACH_ROW(row) {
            sums[row] += product_of(tile, line, VALUE_WORD, row);
            SEAL(sums[row]);
        }
    FOR_EACH_HALF(i) c[i] = half_of_floats(sums[i / HALVES], i % HALVES);
}

/* ---- A strip ---- */

VECTOR_TARGET OUTLINED void add_stretch(const tile_stretch *tile, tile_sums *c)
{
    const asim_design_numbers *design = tile->design;
    if (design->join == ASIM_JOIN_FMA) add_float_chain(tile, c->high);
    else if (design->join == ASIM_JOIN_EXACT || design->join == ASIM_JOIN_EXACT_BLOCK) add_exact_blocks(tile, c);
    else if (design->floors) add_cut_blocks(tile, true, c->high);
    else add_cut_blocks(tile, false, c->high);
}

VECTORISED void start_tile(const uint32_t *sums, int64_t pitch, tile_sums *c)
{
    memset(c, 0, sizeof *c);
    FOR_EACH_HALF(i) c->high[i] = half_of_floats(load_floats(sums + i / HALVES * pitch), i % HALVES);
}

/* A NaN, once there, stays. */
VECTORISED void finish_tile(const asim_design_numbers *design, tile_sums *c, uint32_t *sums, int64_t pitch)
{
    if (design->join == ASIM_JOIN_EXACT) round_pairs(design, c);
    for (int i = 0; i < TILE_HALVES; i += HALVES, sums += pitch) {
        ints codes = (ints)nearest_floats(c->high[i], c->high[i + 1]);
        ints lost = (ints)nearest_floats(lead_of((doubles)c->lost[i]), lead_of((doubles)c->lost[i + 1]));
        ints is_in_doubt = (lost != 0) | (load_ints(sums) == repeated(ALL_ONES_NAN));
        store_ints(sums, chosen(is_in_doubt, repeated(ALL_ONES_NAN), codes & (codes != INT32_MIN)));
    }
}

VECTORISED void list_lines(const asim_strip *strip, int64_t first, tile_stretch *tile)
{
    int line_words = VALUE_WORD + strip->design->pieces, words = words_in_lines(strip->depth, strip->design->pieces);
    int64_t step = first / strip->depth;
    for (int line = 0, k = (int)(first % strip->depth); line < tile->lines; step++, k = 0) {
        int32_t row_at = (int32_t)(rows_at(strip->rows, words, step) - strip->rows), lane_at = strip->offsets[step];
        for (int end = lesser(line + strip->depth - k, tile->lines); line < end; line++, k++) {
            tile->row_at[line] = row_at + (FIRST_LINE_WORD + k * line_words) * PANEL_LANES;
            tile->lane_at[line] = lane_at + (FIRST_LINE_WORD + k * line_words) * (int32_t)strip->word_pitch;
        }
    }
}

/* Where a tile starts in its panel. */
INLINED int first_row_of(int tile) { return tile / (PANEL_LANES / WIDTH) * TILE_ROWS; }
INLINED int first_lane_of(int tile) { return tile * WIDTH % PANEL_LANES; }

VECTORISED void multiply_panel(const asim_strip *strip, const uint32_t *lanes, uint32_t *sums)
{
    int tiles = (int)ceil_divide(strip->row_count, TILE_ROWS) * (PANEL_LANES / WIDTH);
    int64_t pitch = strip->sum_pitch, most = MAX_LANES - MAX_LANES % strip->design->block;
    tile_sums c[STRIP_ROWS / TILE_ROWS * PANEL_LANES / WIDTH];
    tile_stretch tile;
    tile.design = strip->design;
    tile.word_pitch = strip->word_pitch;
    for (int at = 0; at < tiles; at++) start_tile(sums + first_row_of(at) * pitch + first_lane_of(at), pitch, &c[at]);
    for (int64_t first = 0; first < strip->lines; first += most) {
        tile.lines = (int)min_of(most, strip->lines - first);
        list_lines(strip, first, &tile);
        for (int at = 0; at < tiles; at++) {
            tile.rows = strip->rows + first_row_of(at);
            tile.lanes = lanes + first_lane_of(at);
            add_stretch(&tile, &c[at]);
        }
    }
    for (int at = 0; at < tiles; at++)
        finish_tile(strip->design, &c[at], sums + first_row_of(at) * pitch + first_lane_of(at), pitch);
}

VECTOR_TARGET static void multiply_by_design(const asim_strip *strip)
{
    for (int64_t panel = 0; panel < strip->panels; panel++)
        multiply_panel(strip, strip->lanes + panel * strip->panel_pitch, strip->sums + panel * PANEL_LANES);
}

VECTOR_TARGET static uint32_t pack_for_design(const asim_packing *packing) { return pack_lines(packing); }

#endif
