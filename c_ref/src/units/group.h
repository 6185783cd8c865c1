/* Groups of elements that share a parameter: reducing over one, and finding an element's. */
#ifndef ASIM_GROUP_H
#define ASIM_GROUP_H

#include "../arguments.h"

/* `rows` runs of `cols` elements, `stride` apart, from the flat index `start`. A row or a column is one too. */
typedef struct {
    int64_t start, rows, cols, stride;
} asim_group;

/* Runs the next statement with `at` as the flat index of each member. */
#define FOR_EACH_MEMBER(at, group)                                  \
    for (int64_t at##_row = 0; at##_row < (group).rows; at##_row++) \
        for (int64_t at = (group).start + at##_row * (group).stride, at##_end = at + (group).cols; at < at##_end; at++)

/* A (batch, m, n) tensor, with each matrix cut into groups of rows x cols. The last along either axis may be short. */
typedef struct {
    int64_t batch, m, n, rows, cols;
} asim_tiling;

static inline int64_t groups_in(const asim_tiling *tiling)
{
    return tiling->batch * (ceil_divide(tiling->m, tiling->rows) * ceil_divide(tiling->n, tiling->cols));
}

/* Groups are counted in row-major order. */
asim_group asim_group_at(const asim_tiling *tiling, int64_t index);

/* Its code, for a float format with fields. NaN counts as above inf. */
uint64_t asim_largest_magnitude(const asim_format *format, asim_group group, const void *x);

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
