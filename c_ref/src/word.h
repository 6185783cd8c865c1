/* The fields of the 64-bit quant parameter word. */
#ifndef ASIM_WORD_H
#define ASIM_WORD_H

#define WORD_SCALE_MASK UINT32_C(0xFFFFE000) /* M1: the top 19 bits of a float32 */
#define WORD_OF_ONE UINT64_C(0x3F800000)

enum {
    WORD_SCALE_FRACTION_BITS = 10,
    WORD_SHIFT_AT = 32, WORD_SHIFT_BITS = 4, /* N */
    WORD_SHIFT_ENABLE_AT = 36,               /* MCB */
    WORD_OFFSET_AT = 37, WORD_OFFSET_BITS = 9, WORD_OFFSET_MIN = -256, WORD_OFFSET_MAX = 255,
    WORD_SIGNED_AT = 46
};

#endif
