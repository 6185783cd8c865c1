/* The operands of a chain, as a chunk of float32 codes each. */
#ifndef ASIM_KERNELS_OPERANDS_H
#define ASIM_KERNELS_OPERANDS_H

#include "../units/vector_steps.h"
#include "lanes.h"

typedef struct {
    /* For a mask, where a lane has several candidates: the one at the inner corner, and the one at the outer. */
    LINE_ALIGNED uint32_t codes[CHUNK + GROUP], outer[CHUNK + GROUP];
    /* Bounds on the magnitudes: less one, so that zeros wrap around; and as they are. */
    uint32_t least, greatest;
    const asim_format *tabled;
    uint32_t table[256];
} asim_operand;

/* The next lanes that are written replace the former ones. */
static inline void forget_bounds(asim_operand *operand)
{
    operand->least = UINT32_MAX;
    operand->greatest = 0;
}

static inline void widen_bounds(asim_operand *operand, uint32_t code)
{
    uint32_t magnitude = code & INT32_MAX;
    if (magnitude - 1 < operand->least) operand->least = magnitude - 1;
    if (magnitude > operand->greatest) operand->greatest = magnitude;
}

/* The finite magnitudes, besides zero, that are not wild. */
typedef struct {
    int32_t least, end;
} asim_tame_range;

static inline asim_tame_range tame_to(int bits)
{
    asim_tame_range range = {power_of_two(-bits), power_of_two(bits)};
    return range;
}

static inline bool may_be_wild(const asim_operand *operand, asim_tame_range tame)
{
    return operand->least < (uint32_t)tame.least - 1 || operand->greatest >= (uint32_t)tame.end;
}

/* An input as the vector unit takes it. */
static inline uint32_t float32_code(const asim_format *format, uint64_t code)
{
    if (is_among(format->dtype, WIDE_FLOATS)) return widened(format->dtype, (uint32_t)low_bits(code, format->bits));
    return (uint32_t)asim_nearest_code(&asim_float32, asim_decode(format, code));
}

/* `count` elements, at most a chunk, of any format up to 32 bits. Zeros fill up the last group. */
void asim_load(int32_t kernel, asim_operand *operand, const asim_format *format, const void *codes, int64_t count);

/* What `count` elements from the flat index `at` of a tensor (outer, channels, inner) take of a vector (channels). */
void asim_load_along(int32_t kernel, asim_operand *operand, const asim_format *format, const void *codes,
                     int64_t channels, int64_t inner, int64_t at, int64_t count);

/* Gives each of `count` codes `span` lanes: 1, or else a multiple of 32. */
void asim_repeat(int32_t kernel, int64_t count, int64_t span, const uint32_t *codes, uint32_t *lanes);

#endif
