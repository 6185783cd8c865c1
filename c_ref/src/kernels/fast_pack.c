/* TransQuantParamV2. */
#include "../units/scale_rule.h"
#include "elementwise.h"
#include "lanes.h"

/* Rounding flushes a subnormal, and leaves a NaN to be masked. A carry out of the largest numbers makes inf. */
INLINED uint32_t scale_field(uint32_t round_mode, uint32_t code)
{
    const int places = FRACTION_BITS - WORD_SCALE_FRACTION_BITS;
    int32_t magnitude = magnitude_of(code);
    uint32_t rounded = (uint32_t)shifted_to_nearest_even((uint32_t)magnitude, places) << places;
    uint32_t change = kept_if(magnitude >= BINADE, rounded) ^ (uint32_t)magnitude;
    return (code ^ kept_if(magnitude < INFINITE_MAGNITUDE, change & (0 - round_mode))) & WORD_SCALE_MASK;
}

INLINED uint64_t packed(uint32_t round_mode, uint32_t scale, int32_t offset)
{
    uint32_t upper = (uint32_t)offset % (1 << WORD_OFFSET_BITS) << (WORD_OFFSET_AT - 32) | 1u << (WORD_SIGNED_AT - 32);
    return (uint64_t)upper << 32 | scale_field(round_mode, scale);
}

FOR_EACH_KERNEL(pack,
                (uint32_t round_mode, int64_t count, const void *scale, const void *offset, void *RESTRICT words),
                FOR_EACH_LANE(i, count) store_code(
                    words, i, 8, packed(round_mode, lane_of(scale, i, 4), nearest_int9(lane_of(offset, i, 4)))));

void asim_fast_pack(int32_t kernel, int32_t round_mode, int64_t count, const void *scale, const void *offset,
                    void *words)
{
    static const uint32_t zeros[CHUNK] = {0};
    uint32_t spare_scale[GROUP], spare_offset[GROUP];
    uint64_t spare_words[GROUP];
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(count - at);
        int64_t padded = padded_count(length);
        const void *scales = zero_padded(input_at(scale, at, 4), length, padded, 4, spare_scale);
        const void *offsets = offset ? zero_padded(input_at(offset, at, 4), length, padded, 4, spare_offset) : zeros;
        void *output = output_at(words, at, 8);
        pack[kernel]((uint32_t)round_mode, padded, scales, offsets, length == padded ? output : spare_words);
        if (length != padded) memcpy(output, spare_words, (size_t)length * sizeof *spare_words);
    }
}
