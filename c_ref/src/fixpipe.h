/* The Fixpipe, for the operators that end in it. */
#ifndef ASIM_FIXPIPE_H
#define ASIM_FIXPIPE_H

#include "format.h"

typedef struct {
    const asim_chip *chip;
    asim_fixpipe_config config;
    asim_encoding encoding;
} asim_fixpipe_plan;

/* Checks the chip and the mode, and works out what the readings mean for that mode. */
asim_status asim_plan_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, asim_fixpipe_plan *plan);

uint32_t asim_fixpipe_code(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word);

/* asim_fixpipe_code of `count` accumulators, on a kernel that this CPU has. `word_stride` is 1 for a word each, or 0
 * for one word; an unscaled mode reads none. Buffers may be unaligned. Multiples of 64 elements run fastest. */
void asim_fixpipe_run(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                      int word_stride, void *y);

#endif
