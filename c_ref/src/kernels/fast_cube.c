#include "fast_cube.h"

#include <stdlib.h>

#include "cube_floats.h"

enum { BAND_ROWS = 512, BAND_BYTES = 16 << 20 };
/* The general code is slow on thin slices, so it also takes gaps that are shorter than this. */
enum { LEAST_GAP = 8 };

void *asim_reserve(asim_arena *arena, int64_t bytes)
{
    int64_t start = arena->used;
    arena->used += rounded_up(bytes, LINE_BYTES);
    return arena->memory ? arena->memory + start : NULL;
}

void asim_rewind(asim_arena *arena) { arena->used = (int64_t)((0 - (uintptr_t)arena->memory) % LINE_BYTES); }

bool asim_allocate(asim_arena *arena)
{
    arena->size = arena->used;
    arena->memory = (uint8_t *)malloc((size_t)arena->size + LINE_BYTES);
    asim_rewind(arena);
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

void asim_find_excess(const asim_method *method, const uint32_t *rows, int64_t steps, uint32_t excess[STRIP_ROWS])
{
    if (method->kernel->find_excess) method->kernel->find_excess(&method->lane_layout, rows, steps, excess);
    else memset(excess, 0, STRIP_ROWS * sizeof *excess);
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

void asim_settle_row(const asim_method *method, uint8_t row_flags, uint8_t *RESTRICT lane_flags, int64_t count,
                     uint32_t *RESTRICT sums)
{
    uint32_t nan_code = method->nan_code;
    for (int64_t i = 0; i < count; i++) {
        lane_flags[i] |= (uint8_t)kept_if(sums[i] == ALL_ONES_NAN, NEEDS_GENERAL_CODE);
        sums[i] = (row_flags | lane_flags[i]) & HOLDS_NAN ? nan_code : sums[i];
    }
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

static asim_product part_of(asim_product part, int64_t row, int64_t end_row, int64_t column, int64_t end_column)
{
    part.end_row = part.first_row + end_row;
    part.first_row += row;
    part.end_column = part.first_column + end_column;
    part.first_column += column;
    return part;
}

void asim_redo_flagged(asim_general_code *run, asim_cube *cube, const asim_product *product, const uint8_t *row_flags,
                       const uint8_t *column_flags)
{
    int64_t rows = product->end_row - product->first_row, columns = product->end_column - product->first_column;
    for (int64_t done = 0, row, end_row = 0; done < rows; done = end_row) {
        next_run(row_flags, rows, &row, &end_row);
        asim_product part = part_of(*product, row, end_row, 0, columns);
        run(cube, &part);
        for (int64_t column, end_column = 0; next_run(column_flags, columns, &column, &end_column);) {
            part = part_of(*product, done, row, column, end_column);
            run(cube, &part);
        }
    }
}
