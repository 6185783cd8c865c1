/* A matrix product, tile by tile. Operands are fetched on demand, so neither matrix has to exist in memory. */
#ifndef ASIM_CUBE_H
#define ASIM_CUBE_H

#include "accumulator.h"

/* Writes the codes of one row of A, or one column of B, for `count` values of k from `first`. */
typedef void asim_fetch(const void *context, int64_t line, int64_t first, int count, uint32_t *codes);
typedef void asim_store(const void *context, int64_t row, int64_t column, uint32_t acc);

typedef struct {
    const void *context;
    asim_fetch *fetch_row, *fetch_column;
    asim_store *store;
    const void *bias;   /* or NULL */
    int64_t bias_pitch; /* from one row to the next; 0 if they share a bias */
    int64_t first_row, end_row, first_column, end_column, depth;
} asim_product;

/* Working memory of a fixed size. */
typedef struct asim_cube asim_cube;

/* NULL when out of memory. The caller releases the result with free(). */
asim_cube *asim_new_cube(const asim_adder *adder);

void asim_run_cube(asim_cube *cube, const asim_product *product);

#endif
