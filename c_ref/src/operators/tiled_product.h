/* A product of one-byte operands that may be transposed, sliced or MX-scaled. It is worked out a tile at a time, so the
 * memory that it needs does not grow with m or n. */
#ifndef ASIM_TILED_PRODUCT_H
#define ASIM_TILED_PRODUCT_H

#include "matrix_product.h"

/* An operand as it is stored. Its lines are the rows of a, or the columns of b. */
typedef struct {
    const void *codes, *mx_scales; /* the second is NULL unless the adder is scaled */
    int64_t lines, pitch;
    bool is_along_k; /* whether a stored row is a line, and not one value of k */
} asim_factor;

typedef struct {
    int32_t kernel;
    asim_adder adder;
    asim_factor a, b;
    int64_t k;
    const void *bias; /* (n), or NULL */
    bool may_split;   /* whether the profile's split_k acts */
} asim_tiled_product;

typedef struct {
    const asim_tiled_product *product;
    asim_region region;
    asim_matrices operands;  /* of this tile alone */
    uint32_t *sums, *spare; /* each is (rows, columns) */
} asim_tile;

/* Checks the operands' buffers and the columns, and replaces a pitch of 0. */
asim_status asim_check_tiled_product(asim_tiled_product *product, int64_t first, int64_t count);

typedef asim_status asim_tile_step(const void *context, const asim_tile *tile);

/* Runs `step` on each tile of `count` columns from `first`. */
asim_status asim_for_each_tile(const asim_tiled_product *product, int64_t first, int64_t count, asim_tile_step *step,
                               const void *context);

/* Fills in tile->sums with the product's finished sums. It overwrites tile->spare. */
asim_status asim_sum_tile(const asim_tile *tile);

/* Fills in `sums` as one instruction would, over k from `first` up to `end`. `bias` is the tile's own, or NULL. */
asim_status asim_sum_stretch(const asim_tile *tile, int64_t first, int64_t end, const void *bias, uint32_t *sums);

#endif
