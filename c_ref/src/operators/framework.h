/* What the SHLO and nGraph quantizers share. An element function always writes the x86 result, and its status says
 * whether the source defines that result. */
#ifndef ASIM_FRAMEWORK_H
#define ASIM_FRAMEWORK_H

#include "../arguments.h"
#include "../units/vector_alu.h"

/* C++'s conversion of an int. The 16-bit types go by way of float32, and so round twice. */
static inline asim_number converted(const asim_format *real, int64_t value)
{
    asim_number x = whole_number(value);
    return asim_nearest(real, real->bits < 32 ? asim_nearest(&asim_float32, x) : x);
}

static inline asim_status dequantize_element(const asim_format *real, int64_t x, int64_t zero_point, asim_number scale,
                                             uint64_t *y)
{
    int64_t difference = x - zero_point, wrapped = sign_extended((uint64_t)difference, 32);
    *y = asim_nearest_code(real, asim_product_of(converted(real, wrapped), scale));
    return wrapped == difference ? ASIM_OK : ASIM_UNDEFINED_OVERFLOW;
}

static inline asim_status undefined_element(asim_status status, int64_t index, int64_t *undefined_at)
{
    if (undefined_at) *undefined_at = index;
    return status;
}

#endif
