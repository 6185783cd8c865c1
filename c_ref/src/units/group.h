/* Groups of elements that share a parameter. */
#ifndef ASIM_GROUP_H
#define ASIM_GROUP_H

#include "../arguments.h"

/* A (batch, m, n) tensor, with each matrix cut into groups of rows x cols. The last along either axis may be short. */
typedef struct {
    int64_t batch, m, n, rows, cols;
} asim_tiling;

static inline int64_t groups_in(const asim_tiling *tiling)
{
    return tiling->batch * (ceil_divide(tiling->m, tiling->rows) * ceil_divide(tiling->n, tiling->cols));
}

/* Parameters that vary along some axes of a tensor, those whose bit is set in `axes`, and are spread over the others.
 * The counts are -1 if they could not be addressed. */
typedef struct {
    int32_t rank;
    const int64_t *shape;
    uint64_t axes;
    int64_t elements, parameters;
} asim_spread;

enum { MAX_RANK = 64 };

asim_spread asim_spread_over(int32_t rank, const int64_t *shape, uint64_t axes);
int64_t asim_parameter_index(const asim_spread *spread, int64_t element);

#endif
