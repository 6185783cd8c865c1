/* A chain over a tensor in blocks, each with a factor that its largest magnitude decides. */
#ifndef ASIM_KERNELS_BLOCKS_H
#define ASIM_KERNELS_BLOCKS_H

#include "../units/group.h"
#include "chain.h"

/* A few blocks side by side. Their scales are worked out together, so that the latencies overlap. */
typedef struct {
    int64_t matrix, strip, first, count;     /* a strip is a row of blocks, and `first` counts along it */
    LINE_ALIGNED uint32_t amax[CHUNK];       /* float32 codes, with NaN above inf */
    uint32_t inner[CHUNK], outer[CHUNK];     /* the factors' corners; only a mask has outer ones */
} asim_tile;

/* Whether all are positive, finite and tame. */
static inline bool are_ordinary(const uint32_t *codes, int64_t count)
{
    asim_tame_range tame = tame_to(TAME_TWO);
    uint32_t outside = 0;
    for (int64_t i = 0; i < count; i++) outside |= codes[i] - (uint32_t)tame.least >= (uint32_t)(tame.end - tame.least);
    return !outside;
}

/* Writes the tile's scales, and fills in its factors. */
typedef void asim_tile_rule(void *plan, asim_tile *tile);
/* The general code, for one block. */
typedef void asim_block_rule(void *plan, uint32_t amax, asim_candidates *factors);

void asim_run_blocks(asim_chain_run *run, const asim_tiling *tiling, const asim_format *source, const void *x,
                     asim_tile_rule *tile_rule, asim_block_rule *block_rule, void *plan);

#endif
