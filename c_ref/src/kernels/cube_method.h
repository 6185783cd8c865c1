/* Which of the Cube's fast kernels may run a sum, and with what numbers. */
#ifndef ASIM_KERNELS_CUBE_METHOD_H
#define ASIM_KERNELS_CUBE_METHOD_H

#include "../units/accumulator.h"
#include "cube_strip.h"

enum { LEAST_OUTPUTS = 4 }; /* that repay packing */

typedef struct {
    const asim_strip_kernel *kernel;
    int32_t instructions; /* an ASIM_KERNEL_ constant */
    bool is_float, is_any_design; /* the second tells of the kernel */
    asim_design_numbers design;
    bool has_signed_zeros; /* whether a sum can be -0 */
    uint32_t nan_code;     /* of a sum */
    int64_t room;          /* the largest bias with which an integer sum stays in int32 */
    int depth, words;      /* of a step */
    asim_code_layout row_layout, lane_layout;
} asim_method;

/* NULL on a host whose floats cannot be borrowed. */
const asim_vector_kernels *asim_vector_kernels_for(int32_t kernel);

/* Whether the kernel for this adder can pack lanes that are stored along k. */
bool asim_packs_along_k(int32_t kernel, const asim_adder *adder);

/* Each is false if only the general code can be trusted: with sums of this many products; with these biases.
 * `step` is the depth that a step of floats must have. With 0, it is whole blocks. */
bool asim_choose_method(int32_t kernel, const asim_adder *adder, int64_t products, int step, asim_method *method);
bool asim_takes_biases(const asim_method *method, const void *bias, int64_t first, int64_t count);

bool asim_repays_packing(const asim_method *method, int64_t rows, int64_t lanes);

/* For steps of floats whose lines past this many are all zeros, which are no terms. */
void asim_shorten_steps(asim_method *method, int64_t lines);

/* The accumulator's first value. A float that is not tame is left out, and flagged. */
uint32_t asim_first_sum(const asim_method *method, const void *bias, int64_t index, uint8_t *flags);

#endif
