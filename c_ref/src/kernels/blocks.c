#include "blocks.h"

typedef struct {
    asim_chain_run *run;
    const asim_format *source;
    const void *x;
    asim_tile_rule *tile_rule;
    asim_block_rule *block_rule;
    void *plan;
    int64_t span; /* the lanes of a block; all of a chunk if a tile is one block */
    asim_tile tile;
} block_walk;

/* `span` is 1, or a multiple of 32. */
FOR_EACH_KERNEL(raise_largest, (int64_t blocks, int64_t span, const uint32_t *RESTRICT x, uint32_t *RESTRICT largest),
                if (span == 1) FOR_EACH_LANE(i, padded_count(blocks))
                    largest[i] = (uint32_t)greater(as_signed(largest[i]), magnitude_of(x[i]));
                else for (int64_t block = 0; block < blocks; block++) {
                    int32_t most = as_signed(largest[block]);
                    for (int64_t i = 0; i < (span & -32); i++) most = greater(most, magnitude_of(x[block * span + i]));
                    largest[block] = (uint32_t)most;
                });

static void recall_block(void *context, int64_t lane)
{
    block_walk *walk = (block_walk *)context;
    walk->block_rule(walk->plan, walk->tile.amax[lane / walk->span], &walk->run->factors);
}

static void load(block_walk *walk, int64_t at, int64_t count)
{
    asim_load(walk->run->kernel, &walk->run->x, walk->source, input_at(walk->x, at, bytes_of(walk->source)), count);
}

/* Rows of `width` elements, `stride` apart. */
static void run_tile(block_walk *walk, int64_t start, int64_t rows, int64_t width, int64_t stride)
{
    asim_chain_run *run = walk->run;
    asim_tile *tile = &walk->tile;
    int64_t span = min_of(walk->span, padded_count(width));
    memset(tile->amax, 0, (size_t)padded_count(tile->count) * sizeof *tile->amax);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = 0; at < width; at += CHUNK) {
            int64_t count = min_of(width - at, CHUNK), loaded = padded_count(count);
            load(walk, start + row * stride + at, count);
            /* Zeros complete the last block, since they raise no maximum. */
            if (tile->count * span > loaded)
                memset(run->x.codes + loaded, 0, (size_t)(tile->count * span - loaded) * 4);
            raise_largest[run->kernel](tile->count, span, run->x.codes, tile->amax);
        }
    walk->tile_rule(walk->plan, tile);
    forget_bounds(&run->factor);
    for (int64_t block = 0; block < tile->count; block++) widen_bounds(&run->factor, tile->inner[block]);
    asim_repeat(run->kernel, tile->count, span, tile->inner, run->factor.codes);
    if (run->operand_questions) asim_repeat(run->kernel, tile->count, span, tile->outer, run->factor.outer);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = 0; at < width; at += CHUNK) {
            int64_t count = min_of(width - at, CHUNK);
            if (rows > 1 || width > CHUNK) load(walk, start + row * stride + at, count);
            asim_run_chain(run, start + row * stride + at, count);
        }
}

void asim_run_blocks(asim_chain_run *run, const asim_tiling *tiling, const asim_format *source, const void *x,
                     asim_tile_rule *tile_rule, asim_block_rule *block_rule, void *plan)
{
    int64_t m = tiling->m, n = tiling->n, cols = tiling->cols;
    if (!m || !n) return;
    bool shares_chunks = cols == 1 || (cols % 32 == 0 && cols <= CHUNK);
    int64_t tile_blocks = shares_chunks ? CHUNK / cols : 1;
    block_walk walk;
    walk.run = run;
    walk.source = source;
    walk.x = x;
    walk.tile_rule = tile_rule;
    walk.block_rule = block_rule;
    walk.plan = plan;
    walk.span = shares_chunks ? cols : (int64_t)CHUNK;
    run->recall = recall_block;
    run->context = &walk;
    asim_tile *tile = &walk.tile;
    for (tile->matrix = 0; tile->matrix < tiling->batch; tile->matrix++)
        for (tile->strip = 0; tile->strip * tiling->rows < m; tile->strip++)
            for (tile->first = 0; tile->first * cols < n; tile->first += tile_blocks) {
                int64_t row = tile->strip * tiling->rows, column = tile->first * cols;
                int64_t width = min_of(tile_blocks * cols, n - column);
                tile->count = width == tile_blocks * cols ? tile_blocks : ceil_divide(width, cols);
                run_tile(&walk, (tile->matrix * m + row) * n + column, min_of(tiling->rows, m - row), width, n);
            }
    run->recall = NULL;
    run->context = NULL;
}
