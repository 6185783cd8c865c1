/* The Fixpipe: scale, ReLU, offset and narrow one accumulator. */
#ifndef ASIM_FIXPIPE_UNIT_H
#define ASIM_FIXPIPE_UNIT_H

#include "convert.h"

typedef struct {
    const asim_chip *chip;
    asim_fixpipe_config config;
    asim_encoding encoding;
    bool overflows_before_rounding;
} asim_fixpipe_plan;

/* Checks the chip and the mode, and works out what the readings mean for that mode. */
asim_status asim_plan_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, asim_fixpipe_plan *plan);

uint32_t asim_fixpipe_code(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word);

#endif
