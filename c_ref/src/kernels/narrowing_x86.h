/* Narrowing to the 8-bit floats in lanes of 16 and 8 bits, with byte shuffles for tables. Compilers find neither.
 *
 * narrowing_x86.c includes this once for each vector width, after it has defined VECTOR_BYTES, TARGET, SIZED(name) for
 * a name of that width, MM(name) for its intrinsic, and the functions that differ between the widths. The four macros
 * are undefined at the end. */

#define VECTOR SIZED(vector)

/* The top halves of two vectors of float32 codes. The last bit also says whether any below is set. */
TARGET INLINED VECTOR SIZED(top_halves)(const void *x, int64_t at)
{
    VECTOR first, second;
    memcpy(&first, input_at(x, at, 4), sizeof first);
    memcpy(&second, input_at(x, at + VECTOR_BYTES / 4, 4), sizeof second);
    VECTOR apart = SIZED(table)(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    first = MM(shuffle_epi8)(first, apart);
    second = MM(shuffle_epi8)(second, apart);
    return SIZED(upper_quads)(first, second) | MM(min_epu16)(SIZED(lower_quads)(first, second), MM(set1_epi16)(1));
}

TARGET INLINED VECTOR SIZED(magnitudes)(VECTOR halves) { return halves & MM(set1_epi16)(INT16_MAX); }

/* Gives codes their signs, clears those that are not `kept`, and replaces those of NaN. */
TARGET INLINED VECTOR SIZED(finished)(asim_narrowing_rules rules, VECTOR first, VECTOR second, VECTOR codes,
                                      VECTOR kept)
{
    VECTOR nan_above = MM(set1_epi16)((int16_t)(rules.nan_above >> 16));
    VECTOR excess = MM(packs_epi16)(MM(subs_epu16)(SIZED(magnitudes)(first), nan_above),
                                    MM(subs_epu16)(SIZED(magnitudes)(second), nan_above));
    VECTOR signed_codes = codes | (MM(packs_epi16)(first, second) & MM(set1_epi8)(INT8_MIN));
    return SIZED(where_less)(MM(set1_epi8)(0), excess, MM(set1_epi8)((char)rules.nan_code), signed_codes & kept);
}

/* Magnitudes of 7 fraction bits, to nearest even in e4m3 or e5m2. A product by a power of two does the shifting. */
TARGET INLINED VECTOR SIZED(ocp_codes)(VECTOR halves, int min_exponent, int fraction_bits)
{
    VECTOR magnitude = SIZED(magnitudes)(halves), one = MM(set1_epi16)(1);
    VECTOR least_field = MM(set1_epi16)((int16_t)(min_exponent + EXPONENT_BIAS));
    VECTOR field = MM(min_epu16)(MM(srli_epi16)(magnitude, 7), least_field);
    VECTOR unshifted = MM(sub_epi16)(magnitude, MM(slli_epi16)(MM(sub_epi16)(field, one), 7));
    VECTOR binades_below = MM(min_epu16)(MM(sub_epi16)(least_field, field), MM(set1_epi16)(8));

    VECTOR powers = SIZED(table)(_mm_setr_epi8(-128, 64, 32, 16, 8, 4, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0));
    VECTOR power = MM(shuffle_epi8)(powers, binades_below | MM(set1_epi16)(INT16_MIN));
    VECTOR truncated = MM(mulhi_epu16)(unshifted, MM(slli_epi16)(power, fraction_bits + 2));
    /* mulhrs rounds ties up, so an even code takes one off first. */
    return MM(mulhrs_epi16)(MM(sub_epi16)(unshifted, ~truncated & one), MM(slli_epi16)(power, fraction_bits + 1));
}

TARGET INLINED VECTOR SIZED(ocp_bytes)(asim_narrowing_rules rules, VECTOR first, VECTOR second, int min_exponent,
                                       int fraction_bits)
{
    VECTOR codes = MM(packus_epi16)(SIZED(ocp_codes)(first, min_exponent, fraction_bits),
                                    SIZED(ocp_codes)(second, min_exponent, fraction_bits));
    codes = MM(min_epu8)(codes, MM(set1_epi8)((char)rules.limit));
    return SIZED(finished)(rules, first, second, codes, MM(set1_epi8)(-1));
}

/* table[index], for indexes from 0 to 15; `beyond` for greater ones. */
TARGET INLINED VECTOR SIZED(looked_up)(__m128i table, VECTOR index, VECTOR beyond)
{
    return SIZED(where_less)(index, MM(set1_epi8)(16), MM(shuffle_epi8)(SIZED(table)(table), index), beyond);
}

/* To nearest with ties away from zero, which the top four fraction bits decide. */
TARGET INLINED VECTOR SIZED(hifloat8_bytes)(asim_narrowing_rules rules, VECTOR first, VECTOR second)
{
    /* By the exponent's magnitude: half a step in sixteenths, and the first code of the binade. */
    const __m128i half_steps = _mm_setr_epi8(1, 1, 1, 1, 2, 2, 2, 2, 4, 4, 4, 4, 4, 4, 4, 4);
    const __m128i from_one = _mm_setr_epi8(0x08, 0x10, 0x20, 0x28, 0x40, 0x44, 0x48, 0x4C,
                                           0x60, 0x62, 0x64, 0x66, 0x68, 0x6A, 0x6C, 0x6E);
    const __m128i below_one = _mm_setr_epi8(0x00, 0x18, 0x30, 0x38, 0x50, 0x54, 0x58, 0x5C,
                                            0x70, 0x72, 0x74, 0x76, 0x78, 0x7A, 0x7C, 0x7E);
    VECTOR zero = MM(set1_epi8)(0), one = MM(set1_epi8)(1), nibble = MM(set1_epi8)(15);

    VECTOR most = MM(set1_epi16)((int16_t)(hifloat8_ceiling(rules) >> 16));
    VECTOR low = MM(min_epu16)(SIZED(magnitudes)(first), most), high = MM(min_epu16)(SIZED(magnitudes)(second), most);
    VECTOR field = MM(packus_epi16)(MM(srli_epi16)(low, 7), MM(srli_epi16)(high, 7));
    VECTOR exponent = MM(sub_epi8)(field, MM(set1_epi8)(EXPONENT_BIAS));
    VECTOR fraction_mask = MM(set1_epi16)(0x78);
    VECTOR sixteenths = MM(srli_epi16)(MM(packus_epi16)(low & fraction_mask, high & fraction_mask), 3);

    VECTOR half_step = SIZED(looked_up)(half_steps, MM(abs_epi8)(exponent), MM(set1_epi8)(8));
    sixteenths = MM(add_epi8)(sixteenths, half_step);
    VECTOR rounded_exponent = SIZED(where_less)(nibble, sixteenths, MM(add_epi8)(exponent, one), exponent);
    sixteenths = SIZED(where_less)(nibble, sixteenths, zero, sixteenths);

    VECTOR fraction = MM(srli_epi16)(sixteenths, 1) & nibble, distance = MM(abs_epi8)(rounded_exponent);
    fraction = SIZED(where_less)(MM(set1_epi8)(3), distance, MM(srli_epi16)(fraction, 1) & nibble, fraction);
    fraction = SIZED(where_less)(MM(set1_epi8)(7), distance, MM(srli_epi16)(fraction, 1) & nibble, fraction);
    VECTOR binade = SIZED(where_less)(rounded_exponent, zero, MM(shuffle_epi8)(SIZED(table)(below_one), distance),
                                      MM(shuffle_epi8)(SIZED(table)(from_one), distance));
    VECTOR denormal = MM(max_epi8)(MM(add_epi8)(rounded_exponent, MM(set1_epi8)(1 - LEAST_HIFLOAT8_EXPONENT)), one);
    VECTOR codes = SIZED(where_less)(nibble, distance, denormal, binade | fraction);
    VECTOR kept = SIZED(where_less)(exponent, MM(set1_epi8)(LEAST_HIFLOAT8_EXPONENT - 1), zero, ~zero);
    return SIZED(finished)(rules, first, second, codes, kept);
}

#define BYTE_FLOAT_LOOP(name, result)                                                                      \
    TARGET void SIZED(name)(asim_narrowing_rules rules, int64_t count, const void *x, void *y)             \
    {                                                                                                      \
        bool streams = rules.streams && (uintptr_t)y % LINE_BYTES == 0;                                    \
        for (int64_t at = 0; at < count; at += VECTOR_BYTES) {                                             \
            for (int line = 0; rules.streams && line < 4 * VECTOR_BYTES; line += LINE_BYTES)               \
                fetch_ahead(x, at * 4 + PAGE_BYTES + line);                                                \
            VECTOR first = SIZED(top_halves)(x, at), second = SIZED(top_halves)(x, at + VECTOR_BYTES / 2); \
            SIZED(store)(output_at(y, at, 1), SIZED(in_order)(result), streams);                           \
        }                                                                                                  \
    }

BYTE_FLOAT_LOOP(asim_to_e5m2, SIZED(ocp_bytes)(rules, first, second, -14, 2))
BYTE_FLOAT_LOOP(asim_to_e4m3, SIZED(ocp_bytes)(rules, first, second, -6, 3))
BYTE_FLOAT_LOOP(asim_to_hifloat8, SIZED(hifloat8_bytes)(rules, first, second))

#undef BYTE_FLOAT_LOOP
#undef VECTOR
#undef MM
#undef SIZED
#undef TARGET
#undef VECTOR_BYTES
