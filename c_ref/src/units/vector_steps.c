#include "vector_steps.h"

#include "hifloat8.h"

typedef struct {
    asim_float_step *step;
    const void *plan;
    int operands;
} float_step;

static uint64_t on_values(const asim_profile *profile, const void *context, const uint64_t *codes)
{
    const float_step *wrapped = (const float_step *)context;
    asim_number operands[3];
    for (int i = 0; i < wrapped->operands; i++) operands[i] = float32_value(codes[i]);
    return asim_nearest_code(&asim_float32, wrapped->step(profile, wrapped->plan, operands));
}

asim_candidates *asim_fork_floats(asim_forking *forking, asim_float_step *step, const void *plan, uint64_t questions,
                                  const asim_candidates *a, const asim_candidates *b, asim_candidates *results)
{
    float_step wrapped = {step, plan, b ? 2 : 1};
    return asim_fork(forking, on_values, &wrapped, questions, a, b, NULL, results);
}

static bool are_tame(const asim_candidates *candidates)
{
    for (int i = 0; candidates && i < candidates->count; i++)
        if (!is_tame(candidates->each[i].code, TAME_TWO)) return false;
    return true;
}

/* ---- Multiplies and adds ---- */

static asim_alu alu_of(const asim_profile *profile, const void *context)
{
    const asim_chain *chain = (const asim_chain *)context;
    asim_alu alu = float32_alu(chain->may_flush && vector_flushes(profile),
                               profile->later.multiply_add == ASIM_MULTIPLY_ADD_FUSED);
    if (chain->in_bfloat16) alu.format = asim_format_of(ASIM_BFLOAT16);
    return alu;
}

static asim_number multiplying(const asim_profile *profile, const void *chain, const asim_number *x)
{
    return asim_multiply(alu_of(profile, chain), x[0], x[1]);
}

static asim_number adding(const asim_profile *profile, const void *chain, const asim_number *x)
{
    return asim_add(alu_of(profile, chain), x[0], x[1]);
}

static asim_number multiplying_and_adding(const asim_profile *profile, const void *chain, const asim_number *x)
{
    return asim_multiply_add(alu_of(profile, chain), x[0], x[1], x[2]);
}

static asim_candidates *instruction(asim_forking *forking, const asim_chain *chain, asim_float_step *step,
                                    const asim_candidates *a, const asim_candidates *b, const asim_candidates *c,
                                    asim_candidates *results)
{
    float_step wrapped = {step, chain, c ? 3 : 2};
    uint64_t questions = c ? ASKS(MULTIPLY_ADD) : 0;
    if (chain->may_flush && !(are_tame(a) && are_tame(b) && are_tame(c))) questions |= ASKS(VECTOR_SUBNORMALS);
    return asim_fork(forking, on_values, &wrapped, questions, a, b, c, results);
}

asim_candidates *asim_fork_product(asim_forking *forking, bool may_flush, const asim_candidates *a,
                                   const asim_candidates *b, asim_candidates *results)
{
    asim_chain unit = asim_chain_to(&forking->profile, ASIM_FLOAT32);
    unit.may_flush = may_flush;
    return instruction(forking, &unit, multiplying, a, b, NULL, results);
}

static asim_number subtracting(const asim_profile *profile, const void *nothing, const asim_number *x)
{
    (void)profile, (void)nothing;
    return rounded_sum(&asim_float32, x[0], negated(x[1]));
}

asim_candidates *asim_fork_difference(asim_forking *forking, const asim_candidates *a, const asim_candidates *b,
                                      asim_candidates *results)
{
    return asim_fork_floats(forking, subtracting, NULL, 0, a, b, results);
}

/* ---- Quotients ---- */

static asim_number dividing(const asim_profile *profile, const void *divider, const asim_number *x)
{
    switch (*(const int *)divider) {
    case VECTOR_DIVIDER: return asim_device_quotient(&profile->chip, x[0], x[1]);
    case PRECISE_DIVIDER: return asim_precise_quotient(&profile->chip, x[0], x[1]);
    default: return asim_scalar_quotient(profile, x[0], x[1]);
    }
}

asim_candidates *asim_fork_quotient(asim_forking *forking, int divider, const asim_candidates *a,
                                    const asim_candidates *b, asim_candidates *results)
{
    uint64_t questions = divider == VECTOR_DIVIDER   ? ASKS(DIVIDER)
                         : divider == SCALAR_DIVIDER ? ASKS(SCALAR_DIVIDER)
                                                     : 0;
    if (divider != SCALAR_DIVIDER && !(are_tame(a) && are_tame(b)))
        questions |= ASKS(DIVIDER_FLUSH_SIGN) | ASKS(DIVIDER_FLUSH_TEST);
    return asim_fork_floats(forking, dividing, &divider, questions, a, b, results);
}

/* ---- The chain ---- */

asim_chain asim_chain_to(const asim_profile *profile, int32_t target)
{
    asim_chain chain;
    memset(&chain, 0, sizeof chain);
    chain.may_flush = is_a2(profile); /* the 950 is documented to keep these operators' subnormals */
    chain.target = asim_format_of(target);
    chain.round_mode = chain.target->nearest_mode;
    return chain;
}

asim_encoding asim_chain_encoding(const asim_profile *profile, const asim_chain *chain)
{
    const asim_later *later = &profile->later;
    if (!is_float_format(chain->target)) {
        bool wraps = chain->may_wrap && later->quantizer_overflow == ASIM_QUANTIZER_OVERFLOW_WRAPS;
        return encoding_of(chain->target, chain->round_mode, !wraps);
    }
    if (chain->target->bits <= 8) return encoding_of(chain->target, chain->round_mode, true);
    bool is_read_so = chain->may_saturate && later->dequantizer_overflow == ASIM_DEQUANTIZER_OVERFLOW_SATURATES;
    return float_output(profile, chain->target->dtype, chain->saturates || is_read_so);
}

static uint64_t converting(const asim_profile *profile, const void *context, const uint64_t *value)
{
    const asim_chain *chain = (const asim_chain *)context;
    asim_encoding encoding = asim_chain_encoding(profile, chain);
    uint64_t code = asim_encode(&encoding, chain->round_mode == ASIM_HYBRID
                                               ? asim_round_hybrid(&profile->chip.readings, &asim_float32, *value)
                                               : float32_value(*value));
    return chain->clears_minus_zero && code == sign_bit_of(chain->target) ? 0 : code;
}

asim_candidates *asim_fork_conversion(asim_forking *forking, const asim_chain *chain, const asim_candidates *values,
                                      asim_candidates *results)
{
    uint64_t questions = chain->may_saturate ? ASKS(DEQUANTIZER_OVERFLOW) : 0;
    if (!is_float_format(chain->target)) questions = chain->may_wrap ? ASKS(QUANTIZER_OVERFLOW) : 0;
    else if (chain->target->bits > 8) questions |= ASKS(VECTOR_NAN_CODE);
    return asim_fork(forking, converting, chain, questions, values, NULL, NULL, results);
}

asim_candidates *asim_fork_chain(asim_forking *forking, const asim_chain *chain, uint32_t x, uint32_t addend,
                                 uint32_t first, const asim_candidates *factors, const asim_candidates *offsets,
                                 asim_candidates *results)
{
    asim_candidates steps[5], operand, squares, *q = only(steps, x);
    if (chain->has_addend) q = instruction(forking, chain, adding, q, only(&operand, addend), NULL, q + 1);
    if (chain->has_first) q = instruction(forking, chain, multiplying, q, only(&operand, first), NULL, q + 1);
    if (chain->squares_factor) factors = instruction(forking, chain, multiplying, factors, factors, NULL, &squares);
    if (chain->divides) {
        q = asim_fork_quotient(forking, VECTOR_DIVIDER, q, factors, q + 1);
        if (chain->has_offset) q = instruction(forking, chain, adding, q, offsets, NULL, q + 1);
    } else if (chain->has_offset) {
        q = instruction(forking, chain, multiplying_and_adding, q, factors, offsets, q + 1);
    } else {
        q = instruction(forking, chain, multiplying, q, factors, NULL, q + 1);
    }
    return asim_fork_conversion(forking, chain, q, results);
}

uint32_t asim_chain_code(const asim_profile *profile, const asim_chain *chain, uint32_t x, uint32_t addend,
                         uint32_t first, uint32_t factor, uint32_t offset)
{
    asim_forking forking;
    asim_candidates factors, offsets, codes;
    start_forking(&forking, profile, false);
    asim_fork_chain(&forking, chain, x, addend, first, only(&factors, factor), only(&offsets, offset), &codes);
    return (uint32_t)own_code(&codes);
}
