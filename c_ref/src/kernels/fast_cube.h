/* What the fast Mmad and the fast convolution share: their memory, their packed rows, and their flags. */
#ifndef ASIM_KERNELS_FAST_CUBE_H
#define ASIM_KERNELS_FAST_CUBE_H

#include "../units/cube.h"
#include "cube_method.h"

enum { LINE_WORDS = LINE_BYTES / 4 };

/* The size of the fewest equal parts that have `most` at most. */
static inline int64_t even_share(int64_t size, int64_t most) { return ceil_divide(size, ceil_divide(size, most)); }

/* One allocation for many arrays. Reserve them once with no memory to learn the size, allocate, and reserve again. */
typedef struct {
    uint8_t *memory; /* for free() */
    int64_t used, size;
} asim_arena;

void *asim_reserve(asim_arena *arena, int64_t bytes);
bool asim_allocate(asim_arena *arena);
/* To reserve its memory anew. */
void asim_rewind(asim_arena *arena);

/* A band is as many rows as are kept packed at once, over the whole of k. */
typedef struct {
    int64_t steps, capacity;
    uint8_t *interleaved, *zeros;
    /* One strip's codes: value k of a step of a row is at [k * stage_pitch + step * STRIP_ROWS + row]. */
    uint8_t *stage;
    int64_t stage_pitch;
    uint32_t *words;
    int64_t strip_words;
    uint8_t *flags;
} asim_band;

void asim_reserve_band(const asim_method *method, int64_t rows, int64_t steps, asim_arena *arena, asim_band *band);
/* Writes code i of row r at interleaved[i * STRIP_ROWS + r]. The rows from `first` up to `end` lie `pitch` codes apart
 * in `codes`, and the others are zeros. */
void asim_interleave_rows(const asim_method *method, const asim_band *band, const void *codes, int64_t length,
                          int64_t pitch, int first, int end);
void asim_clear_stage(const asim_method *method, const asim_band *band);
/* Packs the stage as the strip that starts at this row, and sets its rows' flags. */
void asim_pack_strip(const asim_method *method, const asim_band *band, int64_t row);

static inline const uint32_t *strip_at(const asim_band *band, int64_t row)
{
    return band->words + row / STRIP_ROWS * band->strip_words;
}

/* By how much the sums of a strip's rows, over these steps, must start lower. */
void asim_find_excess(const asim_method *method, const uint32_t *rows, int64_t steps, uint32_t excess[STRIP_ROWS]);

/* Adds the flags of the strip's lanes to `flags`. */
void asim_gather_flags(const asim_strip *strip, uint8_t *flags);

/* Makes NaN of a row's sums that have a NaN among their terms, and flags the lanes where the kernel gave up. */
void asim_settle_row(const asim_method *method, uint8_t row_flags, uint8_t *lane_flags, int64_t count, uint32_t *sums);

typedef void asim_general_code(asim_cube *cube, const asim_product *product);

/* Runs the general code over the outputs that flags leave in doubt. The flags start at the product's first row and
 * first column. */
void asim_redo_flagged(asim_general_code *run, asim_cube *cube, const asim_product *product, const uint8_t *row_flags,
                       const uint8_t *column_flags);

#endif
