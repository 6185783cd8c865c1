/* The built-in chips, and the check of a profile. */
#include "arguments.h"
#include "questions.h"
#include "units/accumulator.h"

asim_status asim_builtin_chip(int32_t which, asim_chip *chip)
{
    if (!chip) return ASIM_NULL_POINTER;
    if (which != ASIM_ASCEND950 && which != ASIM_ASCEND910B) return ASIM_BAD_CHIP;

    memset(chip, 0, sizeof *chip);
    chip->accumulators.float8 = asim_design_for(chip, ASIM_FLOAT8_E4M3FN);
    chip->accumulators.hifloat8 = asim_design_for(chip, ASIM_HIFLOAT8);
    chip->accumulators.float16 = asim_design_for(chip, ASIM_FLOAT16);
    if (which == ASIM_ASCEND950) {
        chip->unified_buffer_bytes = 253952;
    } else {
        chip->fixpipe_shift = 1;
        chip->block_quant_method = ASIM_BLOCK_QUANT_METHOD_RECIPROCAL;
    }
    return ASIM_OK;
}

asim_status asim_builtin_profile(int32_t which, asim_profile *profile)
{
    if (!profile) return ASIM_NULL_POINTER;
    RETURN_IF_FAILED(asim_builtin_chip(which, &profile->chip));
    memset(&profile->later, 0, sizeof profile->later);
    return ASIM_OK;
}

static bool up_to(int32_t choice, int32_t last) { return in_range(choice, 0, last); }

#define IS_ANSWERED(part, field, count, readings) && (uint32_t)profile->part.field < count

static bool are_readings(const asim_profile *profile) { return true FOR_EACH_QUESTION(IS_ANSWERED); }

static bool has_design_for(const asim_chip *chip, int32_t operand)
{
    asim_accumulator_design design = asim_design_for(chip, operand);
    return up_to(design.join, ASIM_JOIN_FMA) && in_range(design.block, 1, MAX_LANES) &&
           in_range(design.fraction_bits, 13, MAX_FRACTION_BITS) && up_to(design.lost_bits, ASIM_LOST_BITS_FLOOR) &&
           in_range(design.result_bits, 13, 23) && up_to(design.result_rounding, ASIM_RESULT_ROUNDING_RINT) &&
           up_to(design.subnormal_operands, ASIM_SUBNORMAL_OPERANDS_FLUSHED) &&
           up_to(design.subnormal_results, ASIM_SUBNORMAL_RESULTS_KEPT);
}

asim_status asim_check_profile(const asim_profile *profile)
{
    if (!profile) return ASIM_NULL_POINTER;
    const asim_chip *chip = &profile->chip;
    bool valid = is_flag(chip->fixpipe_shift) && up_to(chip->block_quant_method, ASIM_BLOCK_QUANT_METHOD_RECIPROCAL) &&
                 chip->unified_buffer_bytes >= 0 && are_readings(profile) &&
                 has_design_for(chip, ASIM_FLOAT8_E4M3FN) && has_design_for(chip, ASIM_HIFLOAT8) &&
                 has_design_for(chip, ASIM_FLOAT16);
    return valid ? ASIM_OK : ASIM_BAD_CHIP;
}

asim_status asim_check_chip(const asim_chip *chip)
{
    asim_profile profile;
    return asim_check_profile(profile_of(chip, &profile));
}
