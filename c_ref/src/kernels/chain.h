/* The kernel of every quantizer and dequantizer: an asim_chain on a chunk at a time, for its codes or its mask.
 *
 * On tame operands nothing is flushed, so each step is IEEE 754's, but for the divider's ulp. Any other lane is rare.
 *
 * Each step keeps the order of its operands, the divider too: where it is spared its ulp, the next divisor's quotient
 * is an ulp away. So the inner corner takes the least product or quotient, and the offset that is furthest the other
 * way; and the outer corner the opposite. Hybrid rounding keeps no order, but it meets at most two candidates. */
#ifndef ASIM_KERNELS_CHAIN_H
#define ASIM_KERNELS_CHAIN_H

#include "doubts.h"
#include "float_lanes.h"
#include "host_floats.h"
#include "narrowing.h"
#include "operands.h"

enum { WILD = 1 }; /* the least subnormal: a mask leaves a lane with this operand to the general code */

/* Puts a lane's candidates in `factors` and `offsets`. */
typedef void asim_recall(void *context, int64_t lane);

typedef struct {
    /* The caller fills these for each chunk, as far as the chain has them. */
    asim_operand x, addend, first, factor, offset;
    /* A chain of one step on tame operands may be given x unloaded. Each block then has one lane of `factor`. */
    asim_stored_blocks stored;
    /* It sets these too, if a factor or an offset can have several candidates. */
    asim_recall *recall;
    void *context;
    asim_candidates factors, offsets;
    uint64_t operand_questions; /* of all that were given two corners */

    int32_t kernel;
    asim_tame_range tame;
    asim_chain chain;
    asim_forking forking;
    asim_output y;
    asim_encoding encoding;
    asim_narrowing narrowing;
    int32_t rare_from, rare_to; /* the magnitudes that are left to the general conversion, if they are in order */
    host_float_state callers;
} asim_chain_run;

/* From here to the end the host's floats are borrowed. The end returns a mask's questions. */
void asim_start_chain(asim_chain_run *run, int32_t kernel, const asim_profile *profile, const asim_chain *chain,
                      void *y, bool is_mask);
uint64_t asim_end_chain(asim_chain_run *run);

/* Writes `count` elements, at most a chunk, from the flat index `at` of y. */
void asim_run_chain(asim_chain_run *run, int64_t at, int64_t count);

/* The inner and outer corners of a factor's candidates, or the least and greatest of an offset's. Where they lie far
 * apart, both are a number that is not tame, which sends the lanes to the general code. */
void asim_corners_of(asim_chain_run *run, const asim_candidates *candidates, bool is_offset, uint32_t *inner,
                     uint32_t *outer);

#endif
