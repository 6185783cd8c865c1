#include "extremes.h"

#define PARAMETERS (int64_t count, const uint32_t *RESTRICT x, int32_t *RESTRICT low, int32_t *RESTRICT high)

FOR_EACH_KERNEL(widen_each, PARAMETERS, FOR_EACH_LANE(i, count) {
    low[i] = lesser(low[i], ordered(x[i]));
    high[i] = greater(high[i], ordered(x[i]));
});

FOR_EACH_KERNEL(widen_one, PARAMETERS, int32_t least = *low; int32_t greatest = *high; FOR_EACH_LANE(i, count) {
    least = lesser(least, ordered(x[i]));
    greatest = greater(greatest, ordered(x[i]));
} *low = least; *high = greatest);

void asim_widen_extremes(asim_chain_run *run, const asim_profile *profile, int64_t count, bool by_lane, int32_t *low,
                         int32_t *high)
{
    LINE_ALIGNED uint32_t products[CHUNK];
    uint32_t *values = run->x.codes;
    int64_t padded = padded_count(count);
    if (run->chain.has_first) {
        asim_alu alu = float32_alu(run->chain.may_flush && vector_flushes(profile), false);
        bool may_flush =
            alu.flushes && (may_be_wild(&run->x, tame_to(TAME_TWO)) || may_be_wild(&run->first, tame_to(TAME_TWO)));
        values = asim_multiply_lanes(run->kernel, padded, run->x.codes, run->first.codes, products);
        for (int64_t i = 0; (may_flush || !HAS_HOST_FLOATS) && i < count; i++) {
            asim_number product =
                asim_multiply(alu, float32_value(run->x.codes[i]), float32_value(run->first.codes[i]));
            values[i] = (uint32_t)asim_nearest_code(&asim_float32, product);
        }
    }
    for (int64_t i = count; i < padded; i++) values[i] = values[0];
    (by_lane ? widen_each : widen_one)[run->kernel](padded, values, low, high);
}
