/* How a scale is held: the Fixpipe's 64-bit quant parameter word, and the E8M0 code of an MX block. */
#ifndef ASIM_SCALE_RULE_H
#define ASIM_SCALE_RULE_H

#include "convert.h"

#define WORD_SCALE_MASK UINT32_C(0xFFFFE000) /* M1: the top 19 bits of a float32 */
#define WORD_OF_ONE UINT64_C(0x3F800000)

enum {
    WORD_SCALE_FRACTION_BITS = 10,
    WORD_SHIFT_AT = 32, WORD_SHIFT_BITS = 4, /* N */
    WORD_SHIFT_ENABLE_AT = 36,               /* MCB */
    WORD_OFFSET_AT = 37, WORD_OFFSET_BITS = 9, WORD_OFFSET_MIN = -256, WORD_OFFSET_MAX = 255,
    WORD_SIGNED_AT = 46
};

/* From float32 codes. Round mode 0 cuts the scale, and 1 rounds it to nearest even. */
uint64_t asim_word_of(int32_t round_mode, uint32_t scale, uint32_t offset);

static inline asim_number word_scale(const asim_readings *readings, uint64_t word)
{
    uint64_t code = word & WORD_SCALE_MASK;
    if (readings->special_scale == ASIM_SPECIAL_SCALE_IEEE) return asim_decode(&asim_float32, code);
    int bits = asim_float32.fraction_bits, exponent = (int)low_bits(code >> bits, 8) + FLOAT32_MIN_EXPONENT - 1;
    return finite_number(code >> 31, UINT64_C(1) << bits | low_bits(code, bits), exponent - bits);
}

static inline int64_t word_offset(uint64_t word) { return sign_extended(word >> WORD_OFFSET_AT, WORD_OFFSET_BITS); }

enum { MX_BLOCK = 32, MX_PAIR = 2 * MX_BLOCK };

/* The two casts move an exponent field. Nothing rounds, and the code 0 becomes a zero. */
static inline uint64_t e8m0_of_bfloat16(uint64_t code) { return code >> 7 & 0xFF; }
static inline uint64_t bfloat16_of_e8m0(uint64_t code) { return (code & 0xFF) == E8M0_NAN ? 0x7FC0 : (code & 0xFF) << 7; }

#endif
