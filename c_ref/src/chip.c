/* The built-in chips, and the check of a profile. */
#include "arguments.h"
#include "questions.h"
#include "units/accumulator.h"

asim_status asim_builtin_profile(int32_t which, asim_profile *profile)
{
    if (!profile) return ASIM_NULL_POINTER;
    if (which != ASIM_ASCEND950 && which != ASIM_ASCEND910B) return ASIM_BAD_CHIP;

    asim_chip *chip = &profile->chip;
    asim_later *later = &profile->later;
    memset(profile, 0, sizeof *profile);
    chip->accumulators.float8 = asim_design_for(profile, ASIM_FLOAT8_E4M3FN, false);
    chip->accumulators.hifloat8 = asim_design_for(profile, ASIM_HIFLOAT8, false);
    chip->accumulators.float16 = measured_design(16);
    later->float32 = asim_design_for(profile, ASIM_FLOAT32, false);
    later->hf32 = asim_design_for(profile, ASIM_FLOAT32, true);
    later->hf32_fraction_bits = hf32_fraction_bits_of(later);
    if (which == ASIM_ASCEND950) {
        chip->unified_buffer_bytes = 253952;
    } else {
        chip->fixpipe_shift = 1;
        chip->block_quant_method = ASIM_BLOCK_QUANT_METHOD_RECIPROCAL;
        later->answered_chip = 1 << ASIM_QUESTION_DEQF16_OVERFLOW;
        later->float32_operands = ASIM_FLOAT32_OPERANDS_WHOLE;
        later->hf32_fraction_bits = 11;
        later->deq_scale_method = ASIM_DEQ_SCALE_METHOD_INSTRUCTION;
        later->kernel_family = ASIM_KERNEL_FAMILY_A2;
        later->float32.join = ASIM_JOIN_EXACT_BLOCK;
        later->float32.block = 4;
        later->float32.fraction_bits = asim_float32.fraction_bits;
    }
    return ASIM_OK;
}

asim_status asim_builtin_chip(int32_t which, asim_chip *chip)
{
    asim_profile profile;
    if (!chip) return ASIM_NULL_POINTER;
    RETURN_IF_FAILED(asim_builtin_profile(which, &profile));
    *chip = profile.chip;
    return ASIM_OK;
}

static bool up_to(int32_t choice, int32_t last) { return in_range(choice, 0, last); }

#define IS_ANSWERED(part, field, count, readings) && (uint32_t)profile->part.field < count

static bool are_readings(const asim_profile *profile) { return true FOR_EACH_QUESTION(IS_ANSWERED); }

static bool is_zero_or_in(int32_t value, int32_t low, int32_t high) { return !value || in_range(value, low, high); }

static bool is_design(const asim_accumulator_design *design)
{
    return up_to(design->join, ASIM_JOIN_EXACT_BLOCK) && up_to(design->block, MAX_LANES) &&
           is_zero_or_in(design->fraction_bits, 13, MAX_FRACTION_BITS) &&
           up_to(design->lost_bits, ASIM_LOST_BITS_FLOOR) && is_zero_or_in(design->result_bits, 13, 23) &&
           up_to(design->result_rounding, ASIM_RESULT_ROUNDING_RINT) &&
           up_to(design->subnormal_operands, ASIM_SUBNORMAL_OPERANDS_FLUSHED) &&
           up_to(design->subnormal_results, ASIM_SUBNORMAL_RESULTS_KEPT);
}

asim_status asim_check_profile(const asim_profile *profile)
{
    if (!profile) return ASIM_NULL_POINTER;
    const asim_chip *chip = &profile->chip;
    const asim_later *later = &profile->later;
    bool valid = is_flag(chip->fixpipe_shift) && up_to(chip->block_quant_method, ASIM_BLOCK_QUANT_METHOD_RECIPROCAL) &&
                 chip->unified_buffer_bytes >= 0 && are_readings(profile) &&
                 is_design(&chip->accumulators.float8) && is_design(&chip->accumulators.hifloat8) &&
                 is_design(&chip->accumulators.float16) && is_design(&later->float32) && is_design(&later->hf32) &&
                 is_zero_or_in(later->hf32_fraction_bits, 10, 11);
    return valid ? ASIM_OK : ASIM_BAD_CHIP;
}

asim_status asim_check_chip(const asim_chip *chip)
{
    asim_profile profile;
    return asim_check_profile(profile_of(chip, &profile));
}
