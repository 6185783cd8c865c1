/* The fast paths of the element-wise operators. Their arguments have been checked, and the kernel is one that this
 * CPU has. Each returns false, with nothing written, for a call that it leaves to the general code. */
#ifndef ASIM_KERNELS_ELEMENTWISE_H
#define ASIM_KERNELS_ELEMENTWISE_H

#include "../fixpipe.h"

bool asim_fast_fixpipe(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc,
                       const void *words, int word_stride, void *y);

#endif
