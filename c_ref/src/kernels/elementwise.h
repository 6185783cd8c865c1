/* The fast paths of the element-wise operators. Their arguments have been checked, and the kernel is one that this CPU
 * has. A result of false leaves the call to the general code, with nothing written. */
#ifndef ASIM_KERNELS_ELEMENTWISE_H
#define ASIM_KERNELS_ELEMENTWISE_H

#include "../units/fixpipe_unit.h"

/* The general code, for one element. */
typedef uint64_t asim_code_function(const void *plan, uint64_t code);

/* From float32, float16 or bfloat16 to another float format. */
bool asim_fast_cast(int32_t kernel, const asim_readings *readings, int32_t source, const asim_encoding *encoding,
                    asim_code_function *general, const void *plan, int64_t count, const void *x, void *y);

/* For these three sources. Only an element whose magnitude, as a float32 code, is `least` or more goes to
 * `questions_of`, and the others are settled. Returns all the questions. */
uint64_t asim_settle_cast(int32_t kernel, int32_t source, int32_t least, asim_code_function *questions_of,
                          const void *plan, int64_t count, const void *x, uint8_t *settled);

/* y[i] = table[x[i]], from one byte to two or four. */
void asim_look_up(const uint32_t table[256], int64_t count, const void *x, int y_bytes, void *y);

void asim_fast_pack(int32_t kernel, int32_t round_mode, int64_t count, const void *scale, const void *offset,
                    void *words);

/* asim_fixpipe_code of `count` accumulators, on a kernel that this CPU has. `word_stride` is 1 for a word each, or 0
 * for one word; an unscaled mode reads none. Buffers may be unaligned. Multiples of 64 elements run fastest. */
void asim_fixpipe_run(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                      int word_stride, void *y);

/* Their mask, for any target but int32. Returns the questions, with those `found` before. */
uint64_t asim_fixpipe_settle(int32_t kernel, asim_forking *forking, const asim_fixpipe_plan *plan, uint64_t found,
                             int64_t count, const void *acc, const void *words, int word_stride, uint8_t *settled);

#endif
