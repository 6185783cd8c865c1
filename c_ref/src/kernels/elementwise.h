/* The fast paths of the element-wise operators. Their arguments have been checked, and the kernel is one that this CPU
 * has. Each knows only the default readings, which are 0, so it declines a call whose result another one could change.
 * A result of false leaves the call to the general code, with nothing written. */
#ifndef ASIM_KERNELS_ELEMENTWISE_H
#define ASIM_KERNELS_ELEMENTWISE_H

#include "../units/fixpipe_unit.h"

/* From float32, float16 or bfloat16 to another float format. */
bool asim_fast_cast(int32_t kernel, const asim_readings *readings, int32_t source, const asim_encoding *encoding,
                    int64_t count, const void *x, void *y);

/* y[i] = table[x[i]], from one byte to two or four. */
void asim_look_up(const uint32_t table[256], int64_t count, const void *x, int y_bytes, void *y);

void asim_fast_pack(int32_t kernel, int32_t round_mode, int64_t count, const void *scale, const void *offset,
                    void *words);

/* asim_fixpipe_code of `count` accumulators, on a kernel that this CPU has. `word_stride` is 1 for a word each, or 0
 * for one word; an unscaled mode reads none. Buffers may be unaligned. Multiples of 64 elements run fastest. */
void asim_fixpipe_run(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                      int word_stride, void *y);

/* `cap` is the float32 code of 1 / min_scale, as the chip's method works it out. */
bool asim_fast_block_quant(int32_t kernel, const asim_chip *chip, const asim_block_quant_config *config,
                           const asim_encoding *encoding, uint32_t cap, int64_t batch, int64_t m, int64_t n,
                           const void *x, void *y, void *scale);

#endif
