/* TransQuantParamV2. */
#include "arguments.h"
#include "word.h"
#include "kernels/choice.h"
#include "kernels/elementwise.h"

/* Mode 1 flushes subnormals, even one that would round up to a normal. A NaN is only masked, and may become inf. */
static uint64_t scale_field(int32_t round_mode, uint64_t code)
{
    asim_number scale = asim_decode(&asim_float32, code);
    if (round_mode == 1 && is_finite(scale)) {
        scale = round_to_precision(flushed_below(scale, FLOAT32_MIN_EXPONENT), WORD_SCALE_FRACTION_BITS, ASIM_RINT);
        code = asim_nearest_code(&asim_float32, scale);
    }
    return code & WORD_SCALE_MASK;
}

static uint64_t offset_field(uint64_t code)
{
    int64_t offset =
        asim_clamped_integer(asim_decode(&asim_float32, code), ASIM_RINT, WORD_OFFSET_MIN, WORD_OFFSET_MAX);
    return low_bits((uint64_t)offset, WORD_OFFSET_BITS) << WORD_OFFSET_AT;
}

asim_status asim_trans_quant_param_v2_on(int32_t kernel, int32_t round_mode, int64_t count, const void *scale,
                                         const void *offset, void *words)
{
    RETURN_IF_FAILED(check_kernel(kernel));
    if (!is_flag(round_mode)) return ASIM_BAD_MODE;
    RETURN_IF_FAILED(check_buffer(scale, count, 4));
    RETURN_IF_FAILED(check_buffer(words, count, 8));
    asim_fast_pack(kernel, round_mode, count, scale, offset, words);
    return ASIM_OK;
}

asim_status asim_trans_quant_param_v2(int32_t round_mode, int64_t count, const void *scale, const void *offset,
                                      void *words)
{
    return asim_trans_quant_param_v2_on(ASIM_KERNEL_PORTABLE, round_mode, count, scale, offset, words);
}

asim_status asim_pack_word(int32_t round_mode, uint32_t scale, uint32_t offset, uint64_t *word)
{
    if (!is_flag(round_mode)) return ASIM_BAD_MODE;
    if (!word) return ASIM_NULL_POINTER;
    *word = UINT64_C(1) << WORD_SIGNED_AT | scale_field(round_mode, scale) | offset_field(offset);
    return ASIM_OK;
}
