/* The kernel for any accumulator design. It follows block_sum.c, on the host's floats.
 *
 * Why its bits are exact. The operands and biases are the tame ones of cube_floats.h, so every term and sum is a
 * multiple of 2^-110 and below 2^95: nothing is flushed or overflows, and a sum of zero is +0.
 * - A product of two values is an exact double. If they have 24 bits between them, it is an exact float too.
 * - To cut is to scale by a power of two and drop the fraction. Cut terms are whole numbers, which are added as int32
 *   while that holds them, and then as doubles, below 2^53. A scaled float may be subnormal, but keeps its sign.
 * - Small floats often prove that a window cuts nothing; see what_may_be_cut(). Their sum is then one of int16.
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
    int lines, depth;
    int32_t k_at[MAX_LANES];                       /* each line's place in its step */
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

VECTORISED ints lane_pairs(const tile_stretch *tile, int line, int word) { return (ints)lane_word(tile, line, word); }

VECTORISED ints row_pairs(const tile_stretch *tile, int line, int word, int row)
{
    return repeated(as_signed((tile->rows + tile->row_at[line])[word * PANEL_LANES + row]));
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

VECTORISED ints binade_of(floats x) { return (ints)x & repeated(EXPONENT_FIELD); }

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

/* In whole units of the window. */
VECTORISED doubles cut_units(doubles x, doubles top, int places, bool floors)
{
    return whole_doubles(x * scale_below(top, places), floors);
}

VECTORISED doubles cut(doubles x, doubles top, int places, bool floors)
{
    return cut_units(x, top, places, floors) * unit_below(top, places);
}

VECTORISED doubles sum_of_cuts(doubles x, doubles y, doubles top, int places, bool floors)
{
    return (cut_units(x, top, places, floors) + cut_units(y, top, places, floors)) * unit_below(top, places);
}

VECTORISED void round_results(const asim_design_numbers *design, doubles sums[TILE_HALVES])
{
    int places = DOUBLE_FRACTION_BITS - design->result_bits;
    uint64_t lost = (UINT64_C(1) << places) - 1;
    if (design->rounds)
        FOR_EACH_HALF(i) sums[i] = (doubles)((double_codes)sums[i] + lost / 2 + ((double_codes)sums[i] >> places & 1));
    FOR_EACH_HALF(i) sums[i] = (doubles)((double_codes)sums[i] & ~lost);
}

/* ---- The sum of a block's cut products ---- */

typedef struct {
    doubles sum[TILE_HALVES], top[TILE_HALVES];
} window;

/* The leading bit of the largest product of gauges, as a float. As in top_of(), a zero has one too. */
VECTORISED void find_tops(const tile_stretch *tile, line_range lines, ints tops[TILE_ROWS])
{
    FOR_EACH_ROW(row) tops[row] = repeated(BINADE);
    for (int line = lines.first; line < lines.end; line += lines.stride)
        FOR_EACH_ROW(row) tops[row] = greater_ints(tops[row], (ints)product_of(tile, line, GAUGE_WORD, row));
    FOR_EACH_ROW(row) tops[row] &= repeated(EXPONENT_FIELD);
}

/* The same from logarithms. One in the high half of a word is a float's code, less the bias. */
VECTORISED void find_tops_in_pairs(const tile_stretch *tile, line_range lines, ints tops[TILE_ROWS])
{
    shorts logs[TILE_ROWS];
    FOR_EACH_ROW(row) logs[row] = (shorts)repeated(0) + (1 - EXPONENT_BIAS) * 128;
    for (int line = lines.first & ~1; line < lines.end; line += 2)
        FOR_EACH_ROW(row) {
            shorts sums = (shorts)lane_pairs(tile, line, LOGS_WORD) + (shorts)row_pairs(tile, line, LOGS_WORD, row);
            logs[row] = greater_shorts(logs[row], sums);
        }
    FOR_EACH_ROW(row) {
        ints odd = (ints)logs[row], even = raised(odd);
        ints log = lines.stride == 1 ? greater_ints(even, odd) : lines.first % 2 ? odd : even;
        tops[row] = (log + POWER_OF_TWO(0)) & repeated(EXPONENT_FIELD);
    }
}

/* In floats and int32. */
VECTORISED void sum_short_terms(const tile_stretch *tile, line_range lines, const ints tops[TILE_ROWS], int pieces,
                                bool floors, window *found)
{
    enum { TOP_OF_ZEROS = POWER_OF_TWO(-96) }; /* only for the scale, which it keeps finite */
    int places = tile->design->fraction_bits;
    floats scales[TILE_ROWS];
    FOR_EACH_ROW(row) {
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
    FOR_EACH_HALF(i) found->sum[i] = units[i] * unit_below(found->top[i], places);
}

/* The same in doubles, for long products and wide windows. */
VECTORISED void find_long_tops(const tile_stretch *tile, line_range lines, const doubles *c, window *found)
{
    doubles tops[TILE_HALVES] = {{0}};
    if (c) FOR_EACH_HALF(i) tops[i] = lead_of(c[i]);
    for (int line = lines.first; line < lines.end; line += lines.stride)
        FOR_EACH_HALF(i) tops[i] = greater_doubles(tops[i], long_product(tile, line, GAUGE_WORD, GAUGE_WORD, i));
    FOR_EACH_HALF(i) found->top[i] = top_of(tops[i]);
}

VECTORISED void sum_long_terms(const tile_stretch *tile, line_range lines, bool floors, window *found)
{
    int places = tile->design->fraction_bits, end_word = VALUE_WORD + tile->design->pieces;
    doubles units[TILE_HALVES] = {{0}};
    for (int line = lines.first; line < lines.end; line += lines.stride)
        for (int a = VALUE_WORD; a < end_word; a++)
            for (int b = VALUE_WORD; b < end_word; b++)
                FOR_EACH_HALF(i)
                    units[i] += cut_units(long_product(tile, line, a, b, i), found->top[i], places, floors);
    FOR_EACH_HALF(i) found->sum[i] = units[i] * unit_below(found->top[i], places);
}

/* If `c` is not NULL, the window hangs from it too. This is apart from its caller, whose numbers would crowd these
 * loops out of the registers. */
VECTOR_TARGET OUTLINED void sum_window(const tile_stretch *tile, int first, int end, int stride, const doubles *c,
                                       window *RESTRICT found)
{
    const asim_design_numbers *design = tile->design;
    bool floors = design->floors, are_short = design->int32_lines != 0;
    line_range lines = {first, end, stride};
    ints tops[TILE_ROWS] = {{0}};
    if (design->in_pairs || are_short) {
        if (design->in_pairs) find_tops_in_pairs(tile, lines, tops);
        else find_tops(tile, lines, tops);
        if (c) FOR_EACH_ROW(row) tops[row] = greater_ints(tops[row], binade_of(floats_of_row(c, row)));
        FOR_EACH_HALF(i) found->top[i] = half_of_floats((floats)tops[i / HALVES], i % HALVES);
    } else {
        find_long_tops(tile, lines, c, found);
    }
    if (floors && are_short) sum_short_terms(tile, lines, tops, 1, true, found);
    else if (floors) sum_long_terms(tile, lines, true, found);
    else if (!are_short) sum_long_terms(tile, lines, false, found);
    else if (design->pieces == 1) sum_short_terms(tile, lines, tops, 1, false, found);
    else sum_short_terms(tile, lines, tops, PIECES, false, found);
}

VECTORISED void sum_halves(const tile_stretch *tile, int first, int end, window *found)
{
    window odd;
    sum_window(tile, first, end, 2, NULL, found);
    sum_window(tile, first + 1, end, 2, NULL, &odd);
    FOR_EACH_HALF(i) {
        doubles top = found->top[i] = greater_doubles(found->top[i], odd.top[i]);
        found->sum[i] = sum_of_cuts(found->sum[i], odd.sum[i], top, tile->design->fraction_bits, true);
    }
}

/* ---- Blocks of small floats whose products stay whole ---- */

typedef enum { NOTHING, SUMS, PRODUCTS } cut_things;

/* Of the words at the head of the line's step. */
VECTORISED floats step_product(const tile_stretch *tile, int line, int word, int row)
{
    return product_of(tile, line, word - words_in_lines(tile->k_at[line], 1), row);
}

INLINED int end_of_step(const tile_stretch *tile, int line) { return line + tile->depth - tile->k_at[line]; }

/* The code of a magnitude's lowest set bit, or of no less than half of it. A zero's is the greatest. */
VECTORISED ints lowest_bit_of(floats x)
{
    floats rest = (floats)((ints)x & ((ints)x - 1));
    SEAL(rest);
    return ((ints)(x - rest) | ((ints)x - 1) >> 31) & INT32_MAX;
}

/* Negative if a window that hangs from this number ends above the unit. */
VECTORISED ints room_below(ints unit, floats top, int places) { return unit + places * BINADE - binade_of(top); }

/* Over these blocks every product, sum and c is a multiple of `unit`, and no gauge or sum of products exceeds `bound`.
 * A window that reaches from there down to the unit cuts neither a product nor c, so its true top is no matter. If it
 * reaches from the greatest that c can become, it cuts no sum either. */
VECTORISED cut_things what_may_be_cut(const tile_stretch *tile, int first, int end, const doubles *c)
{
    enum { DOT_PLACES = 30 };
    const uint32_t roundings = BINADE / 32; /* more than those of MAX_LANES blocks add to c's code */
    int places = tile->design->fraction_bits;
    ints units[TILE_ROWS], cuts_products = {0}, cuts_sums = {0};
    floats bounds[TILE_ROWS] = {{0}};
    FOR_EACH_ROW(row) units[row] = repeated(INT32_MAX);
    for (int line = first; line < end; line = end_of_step(tile, line))
        FOR_EACH_ROW(row) {
            units[row] = lesser_ints(units[row], (ints)step_product(tile, line, UNIT_WORD, row));
            bounds[row] += step_product(tile, line, NORM_WORD, row);
        }
    FOR_EACH_ROW(row) cuts_products |= room_below(units[row], bounds[row], lesser(places, DOT_PLACES));
    if (any_of(cuts_products)) return PRODUCTS;
    FOR_EACH_ROW(row) {
        floats start = (floats)((ints)floats_of_row(c, row) & INT32_MAX);
        ints unit = lesser_ints(units[row], lowest_bit_of(start));
        cuts_products |= room_below(unit, bounds[row], places);
        cuts_sums |= room_below(unit, (floats)((float_codes)(start + bounds[row]) + roundings), places);
    }
    if (!any_of(cuts_sums)) return NOTHING;
    return any_of(cuts_products) || tile->design->join == ASIM_JOIN_ALIGNED ? PRODUCTS : SUMS;
}

/* A block may be short of its last line, which then holds zeros. */
VECTORISED void add_whole_products(const tile_stretch *tile, int first, int end, doubles sums[TILE_HALVES])
{
    for (int start = first, line = first; line < end; start = line) {
        ints dots[TILE_ROWS] = {{0}};
        for (int stop = lesser(end_of_step(tile, start), end); line < stop; line += 2)
            FOR_EACH_ROW(row) {
                ints factors = row_pairs(tile, line, INTEGERS_WORD, row);
                dots[row] += dot_products(lane_pairs(tile, line, INTEGERS_WORD), factors);
            }
        FOR_EACH_HALF(i) {
            doubles unit = half_of_floats(step_product(tile, start, UNIT_WORD, i / HALVES), i % HALVES);
            sums[i] += half_of_ints(dots[i / HALVES], i % HALVES) * unit;
        }
    }
}

VECTORISED void add_uncut_blocks(const tile_stretch *tile, int first, int end, doubles *RESTRICT c)
{
    doubles sums[TILE_HALVES];
    FOR_EACH_HALF(i) sums[i] = c[i];
    for (; first < end; first += tile->design->block) {
        add_whole_products(tile, first, lesser(first + tile->design->block, end), sums);
        round_results(tile->design, sums);
    }
    FOR_EACH_HALF(i) c[i] = sums[i];
}

/* ---- How a block's sum meets c ---- */

VECTORISED doubles join_after(int32_t join, int places, doubles sum, doubles top, doubles c)
{
    if (join == ASIM_JOIN_HALVES)
        c = (doubles)((double_codes)c & (double_codes)(lead_of(c) >= unit_below(top, places + 1)));
    sum = cut(sum, top, places + FINEST_SUM_BITS, true) + cut(c, top, places, true);
    return cut(sum, top_of(sum), places + EXTRA_SUM_BITS, true);
}

VECTORISED void join_block(const asim_design_numbers *design, bool floors, window *RESTRICT block, doubles *RESTRICT c)
{
    int places = design->fraction_bits;
    doubles *sum = block->sum, top[TILE_HALVES], results[TILE_HALVES];
    if (design->join == ASIM_JOIN_SEPARATE) {
        /* The next cut is the same or coarser, so this one matters only if it takes the sum to another binade. */
        FOR_EACH_HALF(i) top[i] = top_of(floors ? cut(sum[i], top_of(sum[i]), places, true) : sum[i]);
    } else {
        FOR_EACH_HALF(i) top[i] = block->top[i];
    }
    FOR_EACH_HALF(i) top[i] = greater_doubles(top[i], lead_of(c[i]));
    if (design->join == ASIM_JOIN_AFTER)
        FOR_EACH_HALF(i) results[i] = join_after(ASIM_JOIN_AFTER, places, sum[i], top[i], c[i]);
    else if (design->join == ASIM_JOIN_HALVES)
        FOR_EACH_HALF(i) results[i] = join_after(ASIM_JOIN_HALVES, places, sum[i], top[i], c[i]);
    else if (design->cuts_c)
        FOR_EACH_HALF(i) results[i] = sum_of_cuts(sum[i], c[i], top[i], places, floors);
    else
        FOR_EACH_HALF(i) results[i] = odd_double(exact_sum(cut(sum[i], top[i], places, floors), c[i]));
    round_results(design, results);
    FOR_EACH_HALF(i) c[i] = results[i];
}

VECTORISED void add_cut_blocks(const tile_stretch *tile, int first, int end, cut_things cuts, bool floors,
                               doubles *RESTRICT c)
{
    const asim_design_numbers design = *tile->design;
    for (; design.are_lone && first < end; first++) {
        window block;
        FOR_EACH_HALF(i) {
            block.sum[i] = half_of_floats(product_of(tile, first, VALUE_WORD, i / HALVES), i % HALVES);
            block.top[i] = top_of(half_of_floats(product_of(tile, first, GAUGE_WORD, i / HALVES), i % HALVES));
        }
        join_block(&design, floors, &block, c);
    }
    for (; cuts == SUMS && first < end; first += design.block) {
        window block = {{{0}}, {{0}}};
        add_whole_products(tile, first, lesser(first + design.block, end), block.sum);
        FOR_EACH_HALF(i) block.top[i] = top_of(block.sum[i]);
        join_block(&design, floors, &block, c);
    }
    for (; first < end; first += design.block) {
        int stop = lesser(first + design.block, end);
        window block;
        if (design.join == ASIM_JOIN_HALVES) sum_halves(tile, first, stop, &block);
        else sum_window(tile, first, stop, 1, design.join == ASIM_JOIN_ALIGNED ? c : NULL, &block);
        join_block(&design, floors, &block, c);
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
            ints size = (ints)product_of(tile, line, VALUE_WORD, row) & INT32_MAX;
            tops[row] = greater_ints(tops[row], size);
            bottoms[row] = lesser_ints(bottoms[row], (size - 1) & INT32_MAX); /* a zero counts as the greatest */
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
        c->high[i] = odd_double(exact_sum(c->high[i], c->low[i]));
        c->low[i] = zeros;
    }
    round_results(design, c->high);
}

VECTORISED void add_exact_blocks(const tile_stretch *tile, int first, int end, cut_things cuts, tile_sums *RESTRICT c)
{
    const asim_design_numbers design = *tile->design;
    for (; first < end; first += design.block) {
        int stop = lesser(first + design.block, end);
        doubles sums[TILE_HALVES] = {{0}};
        if (cuts != PRODUCTS) {
            add_whole_products(tile, first, stop, sums);
        } else if (fit_a_double(tile, first, stop)) {
            for (int line = first; line < stop; line++)
                FOR_EACH_HALF(i) sums[i] += long_product(tile, line, VALUE_WORD, VALUE_WORD, i);
        } else {
            for (int line = first; line < stop; line++)
                FOR_EACH_HALF(i) add_to_pair(c, i, long_product(tile, line, VALUE_WORD, VALUE_WORD, i));
            if (design.join != ASIM_JOIN_EXACT) round_pairs(&design, c);
            continue;
        }
        if (design.join == ASIM_JOIN_EXACT) {
            FOR_EACH_HALF(i) add_to_pair(c, i, sums[i]);
        } else {
            FOR_EACH_HALF(i) c->high[i] = odd_double(exact_sum(c->high[i], sums[i]));
            round_results(&design, c->high);
        }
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

VECTOR_TARGET OUTLINED void add_blocks(const tile_stretch *tile, int first, int end, cut_things cuts, tile_sums *c)
{
    int32_t join = tile->design->join;
    if (join == ASIM_JOIN_FMA) add_float_chain(tile, c->high);
    else if (join == ASIM_JOIN_EXACT || join == ASIM_JOIN_EXACT_BLOCK) add_exact_blocks(tile, first, end, cuts, c);
    else if (tile->design->floors) add_cut_blocks(tile, first, end, cuts, true, c->high);
    else add_cut_blocks(tile, first, end, cuts, false, c->high);
}

VECTOR_TARGET OUTLINED void add_stretch(const tile_stretch *tile, tile_sums *c)
{
    const asim_design_numbers *design = tile->design;
    int run = design->in_pairs ? whole_blocks(design->block) : tile->lines;
    for (int first = 0; first < tile->lines; first += run) {
        int end = lesser(first + run, tile->lines);
        cut_things cuts = design->in_pairs ? what_may_be_cut(tile, first, end, c->high) : PRODUCTS;
        if (cuts == NOTHING && design->join != ASIM_JOIN_EXACT) add_uncut_blocks(tile, first, end, c->high);
        else add_blocks(tile, first, end, cuts, c);
    }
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
            tile->k_at[line] = k;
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
    tile.depth = strip->depth;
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
