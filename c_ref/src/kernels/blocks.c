#include "blocks.h"

/* How many chunks a tile is wide. One of many rows must stay in the cache between its two passes. */
enum { ONE_ROW_CHUNKS = 8, MANY_ROWS_CHUNKS = 2 };

typedef struct {
    asim_chain_run *run;
    const asim_format *source;
    const void *x;
    asim_tile_rule *tile_rule;
    asim_block_rule *block_rule;
    void *plan;
    int64_t span;     /* the lanes of a block; all of a chunk if a tile is one block */
    int64_t step;     /* the elements of a chunk */
    int64_t advance;  /* the blocks from one chunk to the next; none if a tile is one block */
    int64_t first;    /* the chunk's first block */
    int64_t recalled; /* the largest magnitude whose factors the run holds, or -1 */
    /* The tile has rows of `width` elements, `stride` apart. */
    int64_t start, rows, width, stride;
    asim_tile tile;
    int16_t short_amax[CHUNK]; /* of a 16-bit source, before they are widened */
} block_walk;

/* Codes less their signs are in the order of their magnitudes, so only the results of these loops are widened.
 * Of the second, `span` is 1 or a multiple of 32. */
#define RANGE_LOOPS(bits)                                                                                          \
    INLINED int##bits##_t size##bits(const void *x, int64_t i)                                                     \
    {                                                                                                              \
        return (int##bits##_t)(lane_of(x, i, bits / 8) & INT##bits##_MAX);                                         \
    }                                                                                                              \
    FOR_EACH_KERNEL(bound##bits, (int64_t count, const void *RESTRICT x, int32_t dtype, asim_operand *bounded),    \
                    int##bits##_t low = INT##bits##_MAX; int##bits##_t high = 0;                                   \
                    FOR_EACH_LANE(i, count) {                                                                      \
                        int##bits##_t below = (int##bits##_t)((size##bits(x, i) - 1) & INT##bits##_MAX);           \
                        low = below < low ? below : low;                                                           \
                        high = size##bits(x, i) > high ? size##bits(x, i) : high;                                  \
                    }                                                                                              \
                    widen_bounds(bounded, widened(dtype, (uint32_t)low + 1));                                      \
                    widen_bounds(bounded, widened(dtype, (uint32_t)high)));                                        \
    FOR_EACH_KERNEL(raise##bits,                                                                                   \
                    (int64_t blocks, int64_t span, const void *RESTRICT x, int##bits##_t *RESTRICT largest),       \
                    if (span == 1) FOR_EACH_LANE(i, padded_count(blocks))                                          \
                        largest[i] = size##bits(x, i) > largest[i] ? size##bits(x, i) : largest[i];                \
                    else for (int64_t block = 0; block < blocks; block++) {                                        \
                        int##bits##_t most = 0;                                                                    \
                        for (int64_t i = block * span; i < block * span + (span & -32); i++)                       \
                            most = size##bits(x, i) > most ? size##bits(x, i) : most;                              \
                        largest[block] = most > largest[block] ? most : largest[block];                            \
                    })

RANGE_LOOPS(16);
RANGE_LOOPS(32);

static void recall_block(void *context, int64_t lane)
{
    block_walk *walk = (block_walk *)context;
    uint32_t amax = walk->tile.amax[walk->first + lane / walk->span];
    if (amax != walk->recalled) walk->block_rule(walk->plan, amax, &walk->run->factors);
    walk->recalled = amax;
}

static int64_t blocks_among(const block_walk *walk, int64_t count)
{
    return count == walk->step && walk->advance ? walk->advance : ceil_divide(count, walk->span);
}

/* Bounds an operand by the tile or, given none, finds its maxima. Zeros complete the last block, and change neither. */
static void scan(block_walk *walk, asim_operand *bounded)
{
    asim_tile *tile = &walk->tile;
    int bytes = bytes_of(walk->source);
    int32_t dtype = walk->source->dtype, kernel = walk->run->kernel;
    bool is_whole = walk->width % GROUP == 0 && walk->width == tile->count * walk->span;
    int64_t step = is_whole ? walk->width : walk->step;
    uint32_t spare[CHUNK];
    for (int64_t row = 0; row < walk->rows; row++)
        for (int64_t at = 0, first = 0; at < walk->width; at += step, first += walk->advance) {
            int64_t count = min_of(walk->width - at, step), span = min_of(walk->span, padded_count(count));
            int64_t blocks = is_whole ? tile->count : blocks_among(walk, count);
            const void *x = zero_padded(input_at(walk->x, walk->start + row * walk->stride + at, bytes), count,
                                        padded_count(blocks * span), bytes, spare);
            if (bounded) (bytes == 2 ? bound16 : bound32)[kernel](padded_count(count), x, dtype, bounded);
            else if (bytes == 2) raise16[kernel](blocks, span, x, walk->short_amax + first);
            else raise32[kernel](blocks, span, x, (int32_t *)tile->amax + first);
        }
}

/* Bounds the factors, and says whether x may stay where it is, since no lane is wild. A chain that takes every normal
 * number takes a subnormal one too if its factor is ordinary: the result rounds to zero, flushed or not. */
static bool may_leave_unloaded(block_walk *walk)
{
    asim_chain_run *run = walk->run;
    asim_tile *tile = &walk->tile;
    asim_tame_range tame = tame_to(TAME_TWO);
    bool has_loop = run->kernel != ASIM_KERNEL_PORTABLE && walk->span > 1;
    forget_bounds(&run->x);
    forget_bounds(&run->factor);
    if (!run->y.is_mask && run->tame.least <= BINADE && are_ordinary(tile->inner, tile->count)) return has_loop;
    memset(tile->inner + tile->count, 0, (size_t)(padded_count(tile->count) - tile->count) * sizeof *tile->inner);
    bound32[run->kernel](padded_count(tile->count), tile->inner, ASIM_FLOAT32, &run->factor);
    if (!has_loop || may_be_wild(&run->factor, tame)) return false;
    scan(walk, &run->x);
    return !may_be_wild(&run->x, tame);
}

static void run_chunk(block_walk *walk, int64_t at, int64_t count, bool may_stay)
{
    asim_chain_run *run = walk->run;
    const void *x = input_at(walk->x, at, bytes_of(walk->source));
    const uint32_t *inner = walk->tile.inner + walk->first, *outer = walk->tile.outer + walk->first;
    int64_t blocks = run->stored.blocks = blocks_among(walk, count);
    int64_t span = run->stored.span = min_of(walk->span, padded_count(count));
    run->stored.codes = may_stay && count % GROUP == 0 && count == blocks * span ? x : NULL;
    if (run->stored.codes) {
        memcpy(run->factor.codes, inner, CHUNK / 32 * sizeof *inner);
        if (run->operand_questions) memcpy(run->factor.outer, outer, CHUNK / 32 * sizeof *outer);
    } else {
        asim_load(run->kernel, &run->x, walk->source, x, count);
        asim_repeat(run->kernel, blocks, span, inner, run->factor.codes);
        if (run->operand_questions) asim_repeat(run->kernel, blocks, span, outer, run->factor.outer);
    }
    asim_run_chain(run, at, count);
}

static void run_tile(block_walk *walk)
{
    int bytes = bytes_of(walk->source);
    int64_t listed = padded_count(walk->tile.count);
    memset(bytes == 2 ? (void *)walk->short_amax : (void *)walk->tile.amax, 0, (size_t)(listed * bytes));
    scan(walk, NULL);
    if (bytes == 2) {
        asim_load(walk->run->kernel, &walk->run->x, walk->source, walk->short_amax, listed);
        memcpy(walk->tile.amax, walk->run->x.codes, (size_t)listed * 4);
    }
    walk->tile_rule(walk->plan, &walk->tile);
    bool may_stay = may_leave_unloaded(walk);
    walk->run->stored.ahead = walk->width * bytes;
    for (int64_t row = 0; row < walk->rows; row++) {
        walk->first = 0;
        for (int64_t at = 0; at < walk->width; at += walk->step, walk->first += walk->advance)
            run_chunk(walk, walk->start + row * walk->stride + at, min_of(walk->width - at, walk->step), may_stay);
    }
}

void asim_run_blocks(asim_chain_run *run, const asim_tiling *tiling, const asim_format *source, const void *x,
                     asim_tile_rule *tile_rule, asim_block_rule *block_rule, void *plan)
{
    int64_t m = tiling->m, n = tiling->n, cols = tiling->cols;
    if (!m || !n) return;
    bool shares_chunks = cols == 1 || (cols % 32 == 0 && cols <= CHUNK);
    block_walk walk;
    walk.run = run;
    walk.source = source;
    walk.x = x;
    walk.tile_rule = tile_rule;
    walk.block_rule = block_rule;
    walk.plan = plan;
    walk.span = shares_chunks ? cols : (int64_t)CHUNK;
    walk.advance = shares_chunks ? CHUNK / cols : 0;
    walk.step = shares_chunks ? walk.advance * cols : (int64_t)CHUNK;
    walk.recalled = -1;
    walk.stride = n;
    int64_t chunks = cols == 1 ? 1 : tiling->rows == 1 ? (int)ONE_ROW_CHUNKS : (int)MANY_ROWS_CHUNKS;
    int64_t tile_blocks = shares_chunks ? walk.advance * chunks : 1;
    run->stored.dtype = source->dtype;
    run->recall = recall_block;
    run->context = &walk;
    asim_tile *tile = &walk.tile;
    for (tile->matrix = 0; tile->matrix < tiling->batch; tile->matrix++)
        for (tile->strip = 0; tile->strip * tiling->rows < m; tile->strip++)
            for (tile->first = 0; tile->first * cols < n; tile->first += tile_blocks) {
                int64_t row = tile->strip * tiling->rows, column = tile->first * cols;
                walk.start = (tile->matrix * m + row) * n + column;
                walk.rows = min_of(tiling->rows, m - row);
                walk.width = min_of(tile_blocks * cols, n - column);
                tile->count = walk.width == tile_blocks * cols ? tile_blocks : ceil_divide(walk.width, cols);
                run_tile(&walk);
            }
    run->recall = NULL;
    run->context = NULL;
    run->stored.codes = NULL;
}
