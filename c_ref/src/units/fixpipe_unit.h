/* The Fixpipe: scale, ReLU, offset and narrow one accumulator. */
#ifndef ASIM_FIXPIPE_UNIT_H
#define ASIM_FIXPIPE_UNIT_H

#include "candidates.h"
#include "convert.h"

typedef struct {
    const asim_chip *chip;
    asim_fixpipe_config config;
    asim_encoding encoding;
    bool overflows_before_rounding;
} asim_fixpipe_plan;

/* Checks the chip and the mode, and works out what the readings mean for that mode. */
asim_status asim_plan_fixpipe(const asim_chip *chip, const asim_fixpipe_config *config, asim_fixpipe_plan *plan);

/* The same with no check. */
asim_fixpipe_plan asim_fixpipe_under(const asim_chip *chip, const asim_fixpipe_config *config);

uint32_t asim_fixpipe_code(const asim_fixpipe_plan *plan, uint32_t acc, uint64_t word);

static inline bool is_noquant(const asim_fixpipe_config *config)
{
    return !config->scaled && config->source == config->target;
}

static inline bool fixpipe_copies(const asim_readings *readings, const asim_fixpipe_config *config)
{
    return is_noquant(config) &&
           (config->source == ASIM_INT32 || readings->noquant_float32 == ASIM_NOQUANT_FLOAT32_COPY);
}

/* Those that can change the code of one accumulator, in a mode that has been checked. */
uint64_t asim_fixpipe_questions(asim_forking *forking, const asim_fixpipe_config *config, uint32_t acc, uint64_t word);

/* Those on what the mode makes of a product that is NaN or beyond the target's range. */
uint64_t asim_fixpipe_edge_questions(const asim_fixpipe_config *config);

#endif
