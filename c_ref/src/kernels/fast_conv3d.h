/* The convolution on the fast kernels: filters are the rows, and output positions the lanes. */
#ifndef ASIM_KERNELS_FAST_CONV3D_H
#define ASIM_KERNELS_FAST_CONV3D_H

#include "conv_patch.h"

typedef struct {
    asim_method method;
    asim_patch patch;
    asim_band band;
    int64_t outputs, sum_pitch, listed_slices;
    uint32_t *biases, *sums;
    uint8_t *lane_flags, *narrowed;
    asim_arena arena;
} asim_fast_conv3d;

/* For runs of this many groups, over this many positions. False if the general code should do them. */
bool asim_plan_fast_conv3d(int32_t kernel, const asim_convolution *conv, const void *bias, int64_t groups,
                           int64_t positions, asim_fast_conv3d *fast);

/* False when out of memory. Otherwise the caller frees fast->arena.memory. */
bool asim_allocate_fast_conv3d(const asim_convolution *conv, asim_fast_conv3d *fast);

/* Has the effect of asim_run_cube(cube, product), where the product is that of the pack that `conv` is running. */
void asim_run_fast_conv3d(asim_fast_conv3d *fast, const asim_convolution *conv, asim_cube *cube,
                          const asim_product *product);

#endif
