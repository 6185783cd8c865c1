#include "fast_cube.h"

#include <stdlib.h>

#include "cube_floats.h"
#include "host_floats.h"

/* A strip is packed over the whole of k, so longer sums would need too much memory. */
enum { MAX_PRODUCTS = 1 << 20 };
enum { BAND_ROWS = 512, BAND_BYTES = 16 << 20 };
/* The general code is slow on thin slices, so it also takes gaps that are shorter than this. */
enum { LEAST_GAP = 8 };

static const asim_strip_kernel *strip_kernel_for(int32_t kernel, bool is_float)
{
#ifdef ASIM_X86_KERNELS
    if (kernel == ASIM_KERNEL_AVX512 && asim_has_vnni()) return is_float ? &asim_vnni_floats : &asim_vnni_integers;
    if (kernel != ASIM_KERNEL_PORTABLE) return is_float ? &asim_avx2_floats : &asim_avx2_integers;
#endif
    (void)kernel;
    return is_float ? &asim_portable_floats : &asim_portable_integers;
}

/* The kernels meet no subnormal result, so what the design does with one is no matter. */
static bool has_kernel_for(const asim_adder *adder)
{
    const asim_accumulator_design *design = &adder->design;
    bool has_short_products = adder->hf32 || adder->a_format != &asim_float32;
    if (!has_short_products || design->lost_bits != ASIM_LOST_BITS_TRUNC || design->result_bits != FRACTION_BITS ||
        design->subnormal_operands != ASIM_SUBNORMAL_OPERANDS_KEPT)
        return false;
    bool rounds = design->result_rounding == ASIM_RESULT_ROUNDING_RINT;
    if (design->join == ASIM_JOIN_WINDOWED)
        return HAS_HOST_FLOATS && rounds && design->fraction_bits <= WIDEST_FAST_WINDOW;
    return design->join == ASIM_JOIN_SEPARATE && !rounds && design->fraction_bits == FRACTION_BITS &&
           (design->block == FULL_BLOCK || design->block == HALF_BLOCK);
}

static void describe_codes(const asim_adder *adder, const asim_format *source, asim_code_layout *layout)
{
    /* bfloat16 holds every HiFloat8 value, and every tame MX value, in fields of a fixed width. */
    layout->is_scaled = adder->is_scaled;
    layout->is_widened = adder->is_scaled || source->layout == LAYOUT_TAPERED;
    const asim_format *format = layout->is_widened ? asim_format_of(ASIM_BFLOAT16) : source;
    for (unsigned code = 0; layout->is_widened && code < 256; code++)
        layout->widened[code] = (uint16_t)asim_nearest_code(format, asim_decode(source, code));

    /* An HF32 code is a float32's without its low bits. */
    int32_t bits = adder->hf32 ? hf32_fraction_bits_of(&adder->profile->later) : format->fraction_bits;
    int32_t dropped = format->fraction_bits - bits, bias = 1 - format->min_exponent;
    int32_t max_code = (int32_t)(format->max_code >> dropped);
    layout->hf32 = adder->hf32;
    layout->ties_go_down = hf32_ties_go_down(adder);
    layout->bytes = operand_bytes(adder);
    layout->sign_bit = (uint32_t)(sign_bit_of(format) >> dropped);
    layout->fraction_bits = bits;
    layout->exponent_bias = bias;
    layout->least_tame = bias > TAME_OPERAND_EXPONENT ? (bias - TAME_OPERAND_EXPONENT) << bits : 1;
    layout->greatest_tame = lesser(((bias + TAME_OPERAND_EXPONENT) << bits) - 1, max_code);
    layout->least_nan = max_code + 1 + has_infinity(format);
}

static void set_depth(asim_method *method, int depth)
{
    method->depth = depth;
    method->words = method->is_windowed ? FIRST_WINDOWED_WORD + depth : method->is_float ? words_in_block(depth) : 1;
}

bool asim_choose_method(int32_t kernel, const asim_adder *adder, int64_t products, asim_method *method)
{
    if (!in_range(products, 1, MAX_PRODUCTS)) return false;
    /* Within this room no partial sum in any order leaves int32, so no reading of an overflow acts. */
    int64_t least = adder->is_integer ? least_integer(adder->a_format) : 0;
    method->room = INT32_MAX - products * least * least;
    if (adder->is_integer ? method->room < 0 : !has_kernel_for(adder)) return false;

    method->is_float = !adder->is_integer;
    method->is_windowed = method->is_float && adder->design.join == ASIM_JOIN_WINDOWED;
    method->window.fraction_bits = adder->design.fraction_bits;
    method->window.cuts_c = adder->cuts_c;
    method->nan_code = asim_sum_code(adder, created_nan());
    method->kernel = method->is_windowed ? &asim_windowed_floats[kernel] : strip_kernel_for(kernel, method->is_float);
    set_depth(method, method->is_float ? adder->design.block : method->kernel->depth);
    describe_codes(adder, adder->a_format, &method->row_layout);
    if (adder->b_format == adder->a_format) method->lane_layout = method->row_layout;
    else describe_codes(adder, adder->b_format, &method->lane_layout);
    return true;
}

bool asim_takes_biases(const asim_method *method, const void *bias, int64_t first, int64_t count)
{
    for (int64_t i = first; bias && !method->is_float && i < first + count; i++)
        if (!in_range(sign_extended(load_code(bias, i, 4), 32), -method->room, method->room)) return false;
    return true;
}

bool asim_repays_packing(const asim_method *method, int64_t rows, int64_t lanes)
{
    return lanes >= method->kernel->least_lanes && rows * lanes >= LEAST_OUTPUTS;
}

void asim_shorten_blocks(asim_method *method, int64_t lanes)
{
    if (method->is_windowed) set_depth(method, (int)min_of(method->depth, lanes));
    else if (method->is_float && lanes <= HALF_BLOCK) set_depth(method, lanes > SHORT_BLOCK ? HALF_BLOCK : SHORT_BLOCK);
}

uint32_t asim_first_sum(const asim_method *method, const void *bias, int64_t index, uint8_t *flags)
{
    uint32_t code = bias ? (uint32_t)load_code(bias, index, 4) : 0, magnitude = code & INT32_MAX;
    bool is_tame = in_range(magnitude, POWER_OF_TWO(-TAME_BIAS_EXPONENT), POWER_OF_TWO(TAME_BIAS_EXPONENT) - 1);
    if (!method->is_float || is_tame) return code;
    if (magnitude) *flags |= magnitude > INFINITE_MAGNITUDE ? HOLDS_NAN : NEEDS_GENERAL_CODE;
    return 0;
}

void *asim_reserve(asim_arena *arena, int64_t bytes)
{
    int64_t start = arena->used;
    arena->used += rounded_up(bytes, LINE_BYTES);
    return arena->memory ? arena->memory + start : NULL;
}

bool asim_allocate(asim_arena *arena)
{
    arena->memory = (uint8_t *)malloc((size_t)arena->used + LINE_BYTES);
    arena->used = (int64_t)((0 - (uintptr_t)arena->memory) % LINE_BYTES);
    return arena->memory != NULL;
}

void asim_reserve_band(const asim_method *method, int64_t rows, int64_t steps, asim_arena *arena, asim_band *band)
{
    int64_t lanes = rounded_up(steps, PANEL_STEPS) * STRIP_ROWS;
    band->steps = steps;
    band->strip_words = lanes * method->words;
    band->stage_pitch = rounded_up(lanes, LINE_BYTES) | LINE_BYTES; /* an odd number of lines spreads over the cache */
    int64_t most = clamped(BAND_BYTES / (band->strip_words * 4) * STRIP_ROWS, STRIP_ROWS, BAND_ROWS);
    band->capacity = rounded_up(even_share(rows, most), STRIP_ROWS);
    int64_t row_bytes = steps * method->depth * method->row_layout.bytes;
    band->interleaved = (uint8_t *)asim_reserve(arena, STRIP_ROWS * row_bytes);
    band->zeros = (uint8_t *)asim_reserve(arena, row_bytes);
    if (band->zeros) memset(band->zeros, 0, (size_t)row_bytes);
    band->stage = (uint8_t *)asim_reserve(arena, method->depth * band->stage_pitch * method->row_layout.bytes);
    band->words = (uint32_t *)asim_reserve(arena, band->capacity / STRIP_ROWS * band->strip_words * 4);
    band->flags = (uint8_t *)asim_reserve(arena, band->capacity);
}

INLINED void interleave(const void *const rows[STRIP_ROWS], int64_t length, int bytes, void *RESTRICT interleaved)
{
    for (int64_t i = 0; i < length; i++)
        for (int row = 0; row < STRIP_ROWS; row++)
            store_code(interleaved, i * STRIP_ROWS + row, bytes, load_code(rows[row], i, bytes));
}

void asim_interleave_rows(const asim_method *method, const asim_band *band, const void *codes, int64_t length,
                          int64_t pitch, int first, int end)
{
    int bytes = method->row_layout.bytes;
    const void *rows[STRIP_ROWS];
    for (int row = 0; row < STRIP_ROWS; row++)
        rows[row] = in_range(row, first, end - 1) ? input_at(codes, (row - first) * pitch, bytes) : band->zeros;
    if (bytes == 1) interleave(rows, length, 1, band->interleaved);
    else if (bytes == 2) interleave(rows, length, 2, band->interleaved);
    else interleave(rows, length, 4, band->interleaved);
}

void asim_clear_stage(const asim_method *method, const asim_band *band)
{
    memset(band->stage, 0, (size_t)(method->depth * band->stage_pitch * method->row_layout.bytes));
}

void asim_pack_strip(const asim_method *method, const asim_band *band, int64_t row)
{
    uint32_t *words = band->words + row / STRIP_ROWS * band->strip_words;
    asim_packing packing = {&method->row_layout, method->depth, ceil_divide(band->steps, PANEL_STEPS), band->stage,
                            band->stage_pitch * method->row_layout.bytes, words, PANEL_LANES * method->words,
                            PANEL_LANES};
    uint8_t *flags = band->flags + row;
    memset(flags, 0, STRIP_ROWS);
    if (!method->kernel->pack_rows(&packing)) return;
    for (int64_t step = 0; step < band->steps; step++)
        for (int i = 0; i < STRIP_ROWS; i++)
            flags[i] |= (uint8_t)rows_at(words, method->words, step)[FLAGS_WORD * PANEL_LANES + i];
}

void asim_gather_flags(const asim_strip *strip, uint8_t *flags)
{
    for (int64_t panel = 0; panel < strip->panels; panel++, flags += PANEL_LANES) {
        const uint32_t *words = strip->lanes + panel * strip->panel_pitch + FLAGS_WORD * strip->word_pitch;
        uint32_t found[PANEL_LANES] = {0};
        for (int64_t step = 0; step < strip->steps; step++)
            for (int i = 0; i < PANEL_LANES; i++) found[i] |= words[strip->offsets[step] + i];
        for (int i = 0; i < PANEL_LANES; i++) flags[i] |= (uint8_t)found[i];
    }
}

void asim_spread_nan(const asim_method *method, uint8_t row_flags, const uint8_t *lane_flags, int64_t count,
                     uint32_t *sums)
{
    uint32_t nan_code = method->nan_code;
    for (int64_t i = 0; i < count; i++)
        sums[i] = (row_flags | lane_flags[i]) & HOLDS_NAN ? nan_code : sums[i];
}

/* A NaN settles every sum that it enters. */
static bool is_in_doubt(uint8_t flags) { return flags == NEEDS_GENERAL_CODE; }

/* Finds the next run of lines in doubt, from *end on. If there is none, *start is `count`. */
static bool next_run(const uint8_t *flags, int64_t count, int64_t *start, int64_t *end)
{
    *start = *end;
    while (*start < count && !is_in_doubt(flags[*start])) ++*start;
    *end = *start;
    for (int64_t at = *start; at < count && at < *end + LEAST_GAP; at++)
        if (is_in_doubt(flags[at])) *end = at + 1;
    return *start < count;
}

static void redo(asim_cube *cube, asim_product part, int64_t row, int64_t end_row, int64_t column, int64_t end_column)
{
    part.end_row = part.first_row + end_row;
    part.first_row += row;
    part.end_column = part.first_column + end_column;
    part.first_column += column;
    asim_run_cube(cube, &part);
}

void asim_redo_flagged(asim_cube *cube, const asim_product *product, const uint8_t *row_flags,
                       const uint8_t *column_flags)
{
    int64_t rows = product->end_row - product->first_row, columns = product->end_column - product->first_column;
    for (int64_t done = 0, row, end_row = 0; done < rows; done = end_row) {
        next_run(row_flags, rows, &row, &end_row);
        redo(cube, *product, row, end_row, 0, columns);
        for (int64_t column, end_column = 0; next_run(column_flags, columns, &column, &end_column);)
            redo(cube, *product, done, row, column, end_column);
    }
}
