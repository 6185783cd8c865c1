/* Block quantization's element loop on x86, whose vector divider is quicker than a product in double precision. */
#ifndef ASIM_KERNELS_DIVIDING_X86_H
#define ASIM_KERNELS_DIVIDING_X86_H

#include "choice.h"

/* Writes the float32 codes of x / scale for `blocks` runs of `cols` elements, a multiple of GROUP, with a float32 scale
 * each. A subnormal x counts as zero. The host's floats must have been borrowed. The elements that follow these, as
 * many again, are fetched into the cache meanwhile. */
typedef void asim_dividing_loop(int32_t source, int64_t blocks, int64_t cols, const void *x, const void *scales,
                                uint32_t *quotients);

#ifdef ASIM_X86_KERNELS
asim_dividing_loop asim_divide_avx2, asim_divide_avx512;
#endif

#endif
