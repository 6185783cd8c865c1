/* A band of a's rows is packed once. Against it, b is packed a slab at a time: some steps of some columns. */
#include "fast_mmad.h"

#include <stdlib.h>

#include "host_floats.h"

/* Few rows do little work on each word, so their slab stays in the first cache, and is wide so that b is read in long
 * lines. With more rows it fills part of the second cache, and is deep so that sums are loaded less often.
 * It is narrower yet if b's long lines run along k, and for any design, whose kernel is slow to load its sums. */
enum { FEW_ROWS = 16, WIDE_LANES = 1024, WIDE_SLAB_BYTES = 32 << 10, DEEP_LANES = 384, DEEP_SLAB_BYTES = 384 << 10 };
/* The lines of b lie too far apart for the CPU to foresee them. */
enum { LINES_AHEAD = 16 };

typedef struct {
    const asim_method *method;
    const asim_matrices *matrices;
    asim_band band;
    int64_t slab_lanes, slab_steps, panel_pitch, sum_pitch, stage_pitch;
    uint32_t *excess, *slab, *biases, *sums;
    int32_t *offsets;
    uint8_t *stage, *lane_flags;
} workspace;

static void reserve_workspace(workspace *work, int64_t rows, int64_t columns, asim_arena *arena)
{
    const asim_method *method = work->method;
    int64_t steps = ceil_divide(work->matrices->k, method->depth);
    asim_reserve_band(method, rows, steps, arena, &work->band);
    work->excess = (uint32_t *)asim_reserve(arena, work->band.capacity * 4);

    bool is_wide = rows <= FEW_ROWS && !work->matrices->b_is_along_k;
    bool is_narrow = method->is_any_design || work->matrices->b_is_along_k;
    int64_t most_lanes = is_wide ? WIDE_LANES : is_narrow ? DEEP_LANES / 4 : DEEP_LANES;
    work->slab_lanes = min_of(rounded_up(columns, PANEL_LANES), most_lanes);
    int64_t most_steps = (is_wide ? WIDE_SLAB_BYTES : DEEP_SLAB_BYTES) / (work->slab_lanes * method->words * 4);
    /* A slab cannot start inside one of a strip's panels and reach into the next. */
    work->slab_steps = most_steps < PANEL_STEPS ? 1 : rounded_up(even_share(steps, most_steps), PANEL_STEPS);
    if (method->design.join == ASIM_JOIN_EXACT) { /* a float32 cannot carry its sum to the next slab */
        work->slab_lanes = PANEL_LANES;
        work->slab_steps = steps;
    }
    /* The extra lines keep panels and rows from competing for the same sets of the cache. */
    work->panel_pitch = work->slab_steps * method->words * PANEL_LANES + LINE_WORDS;
    work->sum_pitch = work->slab_lanes + LINE_WORDS;
    work->stage_pitch = work->slab_lanes * work->matrices->bytes + LINE_BYTES;
    work->slab = (uint32_t *)asim_reserve(arena, work->slab_lanes / PANEL_LANES * work->panel_pitch * 4);
    work->sums = (uint32_t *)asim_reserve(arena, work->band.capacity * work->sum_pitch * 4);
    work->biases = (uint32_t *)asim_reserve(arena, work->slab_lanes * 4);
    work->offsets = (int32_t *)asim_reserve(arena, work->slab_steps * 4);
    work->stage = (uint8_t *)asim_reserve(arena, method->depth * work->stage_pitch);
    work->lane_flags = (uint8_t *)asim_reserve(arena, work->slab_lanes);
}

INLINED void stage_strip(asim_band band, int64_t k, int depth, int bytes)
{
    for (int line = 0; line < depth; line++)
        for (int64_t at = line, step = 0; at < k; at += depth, step++)
            memcpy(output_at(band.stage, line * band.stage_pitch + step * STRIP_ROWS, bytes),
                   input_at(band.interleaved, at * STRIP_ROWS, bytes), (size_t)(STRIP_ROWS * bytes));
}

static void pack_band(const workspace *work, int64_t first_row, int64_t rows, asim_kept_rows *kept)
{
    const asim_method *method = work->method;
    int64_t k = work->matrices->k, pitch = work->matrices->a_pitch;
    int bytes = work->matrices->bytes;
    const void *first_codes = input_at(work->matrices->a, first_row * pitch, bytes);
    if (kept->a == first_codes && kept->k == k && kept->rows == rows) return; /* these come first in the arena */
    kept->a = first_codes;
    kept->k = k;
    kept->rows = rows;
    asim_clear_stage(method, &work->band);
    for (int64_t row = 0; row < rows; row += STRIP_ROWS) {
        const void *codes = input_at(first_codes, row * pitch, bytes);
        asim_interleave_rows(method, &work->band, codes, k, pitch, 0, (int)min_of(STRIP_ROWS, rows - row));
        if (bytes == 1) stage_strip(work->band, k, method->depth, 1);
        else if (bytes == 2) stage_strip(work->band, k, method->depth, 2);
        else stage_strip(work->band, k, method->depth, 4);
        asim_pack_strip(method, &work->band, row);
        asim_find_excess(method, strip_at(&work->band, row), work->band.steps, work->excess + row);
    }
}

/* The codes are packed where they lie, unless the stage has to fill them up with zeros to whole panels and steps. */
static uint32_t pack_step(const workspace *work, int64_t step, int64_t first_column, int64_t columns, uint32_t *words)
{
    const asim_method *method = work->method;
    const asim_matrices *matrices = work->matrices;
    int64_t bytes = matrices->bytes, pitch = matrices->b_pitch * bytes, panels = ceil_divide(columns, PANEL_LANES);
    int64_t left = matrices->k - step * method->depth;
    const uint8_t *codes = (const uint8_t *)b_at(matrices, step * method->depth, first_column);
    asim_packing packing = {&method->lane_layout, method->depth, panels, codes, pitch, words, work->panel_pitch,
                            PANEL_LANES};
    for (int64_t line = LINES_AHEAD; line < min_of(LINES_AHEAD + method->depth, left); line++)
        prefetch(codes, line * pitch, columns * bytes);
    if (columns % PANEL_LANES || left < method->depth) {
        memset(work->stage, 0, (size_t)(method->depth * work->stage_pitch));
        for (int64_t line = 0; line < min_of(method->depth, left); line++)
            memcpy(work->stage + line * work->stage_pitch, codes + line * pitch, (size_t)(columns * bytes));
        packing.codes = work->stage;
        packing.code_pitch = work->stage_pitch;
    }
    return method->kernel->pack_lanes(&packing);
}

/* Returns the flags of all its lanes together. */
static uint32_t pack_slab(const workspace *work, const asim_strip *strip, int64_t step, int64_t first_column,
                          int64_t columns)
{
    const asim_matrices *matrices = work->matrices;
    uint32_t flags = 0;
    for (int64_t i = 0; !matrices->b_is_along_k && i < strip->steps; i++)
        flags |= pack_step(work, step + i, first_column, columns, work->slab + work->offsets[i]);
    for (int64_t lane = 0; matrices->b_is_along_k && lane < columns; lane += PANEL_LANES) {
        const uint8_t *codes = (const uint8_t *)b_at(matrices, step * strip->depth, first_column + lane);
        uint32_t *words = work->slab + lane / PANEL_LANES * work->panel_pitch;
        asim_packing packing = {strip->layout, (int)strip->lines, 1, codes, matrices->b_pitch, words, 0, 0};
        work->method->kernel->pack_along_k(&packing, (int)min_of(PANEL_LANES, columns - lane));
    }
    return flags;
}

FOR_EACH_KERNEL(lower_sums, (const uint32_t *RESTRICT biases, uint32_t excess, int64_t count, uint32_t *RESTRICT sums),
                for (int64_t i = 0; i < count; i++) sums[i] = biases[i] - excess);

static void start_sums(const workspace *work, const asim_product *part, const asim_strip *strip)
{
    int64_t rows = part->end_row - part->first_row, columns = part->end_column - part->first_column;
    memset(work->lane_flags, 0, (size_t)work->slab_lanes);
    memset(work->biases, 0, (size_t)work->slab_lanes * 4);
    for (int64_t row = 0; row < rounded_up(rows, STRIP_ROWS); row++) {
        int64_t first = (part->first_row + row) * part->bias_pitch + part->first_column;
        for (int64_t i = 0; part->bias && row < (part->bias_pitch ? rows : 1) && i < columns; i++)
            work->biases[i] = asim_first_sum(work->method, part->bias, first + i, &work->lane_flags[i]);
        lower_sums[work->method->instructions](work->biases, work->excess[row], strip->panels * PANEL_LANES,
                                               strip->sums + row * strip->sum_pitch);
    }
    /* A NaN in the bias of one element says nothing about the rest of its column. */
    for (int64_t i = 0; part->bias_pitch && i < columns; i++)
        if (work->lane_flags[i]) work->lane_flags[i] = NEEDS_GENERAL_CODE;
}

/* The band's rows, by the columns of one slab. */
static void run_part(const workspace *work, asim_cube *cube, const asim_product *part)
{
    const asim_method *method = work->method;
    int64_t rows = part->end_row - part->first_row, columns = part->end_column - part->first_column;
    int64_t c_pitch = work->matrices->c_pitch;
    void *c = output_at(work->matrices->c, part->first_row * c_pitch + part->first_column, 4);
    /* Integers are so quick that a copy of their sums would show. Whole strips and panels can do without. */
    bool in_place = !method->is_float && rows > FEW_ROWS && rows % STRIP_ROWS == 0 && columns % PANEL_LANES == 0 &&
                    (uintptr_t)c % sizeof(uint32_t) == 0;
    uint32_t *all_sums = in_place ? (uint32_t *)c : work->sums;
    asim_strip strip = {&method->lane_layout, method->depth, 0, 0, ceil_divide(columns, PANEL_LANES), 0, NULL,
                        work->slab, work->offsets, work->panel_pitch, PANEL_LANES, all_sums,
                        in_place ? c_pitch : work->sum_pitch, &method->design};
    start_sums(work, part, &strip);
    for (int64_t step = 0; step < work->band.steps; step += work->slab_steps) {
        strip.steps = min_of(work->slab_steps, work->band.steps - step);
        strip.lines = min_of(strip.steps * method->depth, work->matrices->k - step * method->depth);
        if (pack_slab(work, &strip, step, part->first_column, columns)) asim_gather_flags(&strip, work->lane_flags);
        for (int64_t row = 0; row < rows; row += STRIP_ROWS) {
            strip.row_count = (int)min_of(STRIP_ROWS, rows - row);
            strip.rows = rows_at(strip_at(&work->band, row), method->words, step);
            strip.sums = all_sums + row * strip.sum_pitch;
            method->kernel->multiply(&strip);
        }
    }

    for (int64_t row = 0; !in_place && row < rows; row++) {
        uint32_t *sums = work->sums + row * work->sum_pitch;
        if (method->is_float) asim_settle_row(method, work->band.flags[row], work->lane_flags, columns, sums);
        memcpy(output_at(c, row * c_pitch, 4), sums, (size_t)columns * 4);
    }
    if (method->is_float) asim_redo_flagged(asim_run_cube, cube, part, work->band.flags, work->lane_flags);
}

bool asim_plan_fast_mmad(int32_t kernel, const asim_adder *adder, const asim_product *product, asim_method *method)
{
    int64_t rows = product->end_row - product->first_row, columns = product->end_column - product->first_column;
    if (rows * columns < LEAST_OUTPUTS) return false; /* asked first, so that a dot product pays for no plan */
    if (!asim_choose_method(kernel, adder, product->depth, 0, method) || !asim_repays_packing(method, rows, columns))
        return false;
    for (int64_t row = 0; row < (product->bias_pitch ? rows : 1); row++) {
        int64_t first = (product->first_row + row) * product->bias_pitch + product->first_column;
        if (!asim_takes_biases(method, product->bias, first, columns)) return false;
    }
    asim_shorten_steps(method, product->depth);
    return true;
}

asim_status asim_run_fast_mmad(const asim_method *method, const asim_matrices *matrices, asim_cube *cube,
                               const asim_product *product)
{
    int64_t rows = product->end_row - product->first_row, columns = product->end_column - product->first_column;
    asim_kept_rows own = {{NULL, 0, 0}, NULL, 0, 0}, *kept = matrices->kept ? matrices->kept : &own;
    asim_arena needed = {NULL, 0, 0};
    workspace work;
    work.method = method;
    work.matrices = matrices;
    reserve_workspace(&work, rows, columns, &needed);
    if (!kept->arena.memory || needed.used > kept->arena.size) {
        free(kept->arena.memory);
        kept->arena = needed;
        kept->a = NULL;
        if (!asim_allocate(&kept->arena)) return ASIM_OUT_OF_MEMORY;
    }
    asim_rewind(&kept->arena);
    reserve_workspace(&work, rows, columns, &kept->arena);
    for (int32_t step = 0; step < work.slab_steps; step++) work.offsets[step] = step * method->words * PANEL_LANES;

    host_float_state callers = borrow_host_floats();
    asim_product part = *product;
    for (; part.first_row < product->end_row; part.first_row = part.end_row) {
        part.end_row = min_of(part.first_row + work.band.capacity, product->end_row);
        pack_band(&work, part.first_row, part.end_row - part.first_row, kept);
        for (int64_t column = product->first_column; column < product->end_column; column += work.slab_lanes) {
            part.first_column = column;
            part.end_column = min_of(column + work.slab_lanes, product->end_column);
            run_part(&work, cube, &part);
        }
    }
    return_host_floats(callers);
    free(own.arena.memory);
    return ASIM_OK;
}
