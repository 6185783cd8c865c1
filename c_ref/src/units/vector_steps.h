/* The vector unit's steps on candidates, which are float32 codes. Each returns `results`. */
#ifndef ASIM_VECTOR_STEPS_H
#define ASIM_VECTOR_STEPS_H

#include "candidates.h"
#include "vector_output.h"

/* Tame magnitudes lie from 2^-bits to below 2^bits, or are zero, infinite or NaN. No product or quotient of three that
 * are tame to 40 bits, or of two that are to 60, is subnormal or overflows. Nor is its sum with one more. */
enum { TAME_THREE = 40, TAME_TWO = 60 };

static inline bool is_tame(uint64_t code, int bits)
{
    int field = (int)(code >> 23 & 0xFF);
    return (field >= 127 - bits && field < 127 + bits) || field == 0xFF || !(code & INT32_MAX);
}

static inline asim_candidates *only_number(asim_candidates *candidates, asim_number x)
{
    return only(candidates, asim_nearest_code(&asim_float32, x));
}

/* An asim_step on the operands' values. Its result must be a float32. */
typedef asim_number asim_float_step(const asim_profile *profile, const void *plan, const asim_number *operands);

asim_candidates *asim_fork_floats(asim_forking *forking, asim_float_step *step, const void *plan, uint64_t questions,
                                  const asim_candidates *a, const asim_candidates *b, asim_candidates *results);

/* `may_flush` says whether vector_subnormals reaches it. */
asim_candidates *asim_fork_product(asim_forking *forking, bool may_flush, const asim_candidates *a,
                                   const asim_candidates *b, asim_candidates *results);
asim_candidates *asim_fork_difference(asim_forking *forking, const asim_candidates *a, const asim_candidates *b,
                                      asim_candidates *results);

enum { VECTOR_DIVIDER, PRECISE_DIVIDER, SCALAR_DIVIDER };

asim_candidates *asim_fork_quotient(asim_forking *forking, int divider, const asim_candidates *a,
                                    const asim_candidates *b, asim_candidates *results);

/* What every quantizer and dequantizer does to an element: ((x + addend) * first) * factor + offset, or the same with a
 * division by the factor; and then one conversion. */
typedef struct {
    bool has_addend, has_first, squares_factor, divides, has_offset;
    bool may_flush, in_bfloat16; /* the multiplies and adds */
    const asim_format *target;
    int32_t round_mode;
    bool may_wrap;                /* an integer, by quantizer_overflow */
    bool saturates, may_saturate; /* a 16-bit float: always, or by dequantizer_overflow. Narrower ones always do. */
    bool clears_minus_zero;       /* of a 16-bit float */
} asim_chain;

/* Only the factor, which multiplies, and the target's usual rounding. */
asim_chain asim_chain_to(const asim_profile *profile, int32_t target);

asim_encoding asim_chain_encoding(const asim_profile *profile, const asim_chain *chain);

/* Operands that the chain does not have are not read. The results are the target's codes. */
asim_candidates *asim_fork_chain(asim_forking *forking, const asim_chain *chain, uint32_t x, uint32_t addend,
                                 uint32_t first, const asim_candidates *factors, const asim_candidates *offsets,
                                 asim_candidates *results);

/* Its code under the profile's own readings. */
uint32_t asim_chain_code(const asim_profile *profile, const asim_chain *chain, uint32_t x, uint32_t addend,
                         uint32_t first, uint32_t factor, uint32_t offset);

/* The conversion alone. */
asim_candidates *asim_fork_conversion(asim_forking *forking, const asim_chain *chain, const asim_candidates *values,
                                      asim_candidates *results);

/* Where an output goes: its codes or, for a mask, a flag for each. */
typedef struct {
    void *buffer;
    bool is_mask;
    int bytes;
    uint64_t questions; /* of a mask */
} asim_output;

static inline asim_output output_to(void *buffer, bool is_mask, int code_bytes)
{
    asim_output output = {buffer, is_mask, is_mask ? 1 : code_bytes, 0};
    return output;
}

static inline void write_element(asim_output *output, int64_t at, uint64_t code, uint64_t questions)
{
    store_code(output->buffer, at, output->bytes, output->is_mask ? !questions : code);
    output->questions |= questions;
}

#endif
