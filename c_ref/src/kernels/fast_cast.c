/* Casts between float formats go through float32, which holds every source exactly. */
#include "elementwise.h"
#include "hifloat8_lanes.h"

/* A cast this long is bound by memory, and gains a tenth if its results are stored past the cache. */
enum { LEAST_STREAMED = 1 << 19 };

#define WIDENING_LOOP(name, source)                                                                 \
    FOR_EACH_KERNEL(name, (int64_t count, const void *RESTRICT x, void *RESTRICT y),                \
                    FOR_EACH_LANE(i, count) store_code(y, i, 4, widened(source, lane_of(x, i, 2))))

WIDENING_LOOP(widen_float16, ASIM_FLOAT16);
WIDENING_LOOP(widen_bfloat16, ASIM_BFLOAT16);

/* float16's threshold is a quarter or three, by its last bit, which widening would move. */
INLINED uint32_t hybrid_of_float16(uint32_t code)
{
    return hybrid_rounded(widened_float16(code), THRESHOLD_ONE / 4 + (code & 1) * THRESHOLD_HALF);
}

FOR_EACH_KERNEL(float16_to_hybrid,
                (asim_narrowing_rules rules, int64_t count, const void *RESTRICT x, void *RESTRICT y),
                (void)rules; FOR_EACH_LANE(i, count) store_code(y, i, 4, hybrid_of_float16(lane_of(x, i, 2))));

bool asim_fast_cast(int32_t kernel, const asim_readings *readings, int32_t source, const asim_encoding *encoding,
                    int64_t count, const void *x, void *y)
{
    int32_t target = encoding->format->dtype;
    if (!is_among(source, WIDE_FLOATS) || !is_among(target, WIDE_FLOATS | BYTE_FLOATS) || source == target)
        return false;
    bool is_directed = encoding->round_mode != ASIM_RINT && encoding->round_mode != ASIM_ROUND;
    if (!asim_can_narrow(readings, encoding)) return false;
    if (target == ASIM_FLOAT16 && is_directed && readings->float16_inward_overflow) return false;

    asim_narrowing narrowing = asim_narrowing_for(kernel, encoding);
    bool widens = source != ASIM_FLOAT32;
    if (source == ASIM_FLOAT16 && encoding->round_mode == ASIM_HYBRID) {
        narrowing.first_loop = float16_to_hybrid[kernel];
        widens = false;
    }
    narrowing.rules.streams = narrowing.bytes == 1 && count >= LEAST_STREAMED;
    int64_t before_first_line = narrowing.rules.streams ? (int64_t)(-(uintptr_t)y % LINE_BYTES) : 0;
    int x_bytes = bytes_of(asim_format_of(source));
    LINE_ALIGNED uint32_t wide[CHUNK], spare[GROUP];
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(at < before_first_line ? before_first_line : count - at);
        int64_t padded = padded_count(length);
        const void *chunk = zero_padded(input_at(x, at, x_bytes), length, padded, x_bytes, spare);
        if (widens) (source == ASIM_FLOAT16 ? widen_float16 : widen_bfloat16)[kernel](padded, chunk, wide);
        asim_narrow(&narrowing, length, widens ? wide : chunk, output_at(y, at, narrowing.bytes));
    }
    X86_ONLY(if (narrowing.rules.streams) asim_end_streaming();)
    return true;
}

INLINED void look_up(const uint32_t *table, int64_t count, const void *x, int y_bytes, void *RESTRICT y)
{
    for (int64_t i = 0; i < count; i++) store_code(y, i, y_bytes, table[lane_of(x, i, 1)]);
}

void asim_look_up(const uint32_t table[256], int64_t count, const void *x, int y_bytes, void *y)
{
    if (y_bytes == 2) look_up(table, count, x, 2, y);
    else look_up(table, count, x, 4, y);
}
