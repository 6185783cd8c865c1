/* HiFloat8: a prefix, the dot field, says how many bits the exponent takes from the fraction. */
#ifndef ASIM_HIFLOAT8_H
#define ASIM_HIFLOAT8_H

#include "format.h"

enum { HIFLOAT8_INFINITY = 0x6F, HIFLOAT8_NAN = 0x80, HIFLOAT8_MIN_EXPONENT = -15 };

/* Hybrid rounding's threshold is the low bits of the code once it is widened to float32, or is made of its last bit. */
enum { WIDE_THRESHOLD_BITS = 14, NARROW_THRESHOLD_BITS = 2 };

asim_number asim_decode_hifloat8(uint8_t code);

/* The code of a finite |x|, to nearest with ties away from zero; HIFLOAT8_INFINITY if that overflows. */
uint8_t asim_hifloat8_magnitude(asim_number x);

/* Hybrid rounding of a float32, float16 or bfloat16 code. The result is still to be encoded, and may overflow then. */
asim_number asim_round_hybrid(const asim_readings *readings, const asim_format *source, uint64_t code);

#endif
