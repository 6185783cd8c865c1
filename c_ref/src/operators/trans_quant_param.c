/* TransQuantParamV2. */
#include "../arguments.h"
#include "../units/scale_rule.h"
#include "../kernels/choice.h"
#include "../kernels/elementwise.h"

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
    *word = asim_word_of(round_mode, scale, offset);
    return ASIM_OK;
}
