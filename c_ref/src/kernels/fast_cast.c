/* Casts between float formats go through float32, which holds every source exactly. */
#include "doubts.h"
#include "elementwise.h"
#include "hifloat8_lanes.h"

/* A cast this long is bound by memory, and gains a tenth if its results are stored past the cache. */
enum { LEAST_STREAMED = 1 << 19 };
enum { FLOAT16_MAX = 0x477FE000 };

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

static const void *widened_chunk(int32_t kernel, int32_t source, int64_t padded, const void *chunk, uint32_t *wide)
{
    if (source == ASIM_FLOAT32) return chunk;
    (source == ASIM_FLOAT16 ? widen_float16 : widen_bfloat16)[kernel](padded, chunk, wide);
    return wide;
}

bool asim_fast_cast(int32_t kernel, const asim_readings *readings, int32_t source, const asim_encoding *encoding,
                    asim_code_function *general, const void *plan, int64_t count, const void *x, void *y)
{
    int32_t target = encoding->format->dtype;
    if (!is_among(source, WIDE_FLOATS) || !is_among(target, WIDE_FLOATS | BYTE_FLOATS) || source == target)
        return false;
    asim_narrowing narrowing = asim_narrowing_for(kernel, readings, encoding);
    bool is_directed = encoding->round_mode != ASIM_RINT && encoding->round_mode != ASIM_ROUND;
    if (target == ASIM_FLOAT16 && is_directed && readings->float16_inward_overflow && !encoding->clamps_overflow)
        narrowing.unknown_from = FLOAT16_MAX;
    bool narrows_own_codes = source == ASIM_FLOAT16 && encoding->round_mode == ASIM_HYBRID;
    bool has_rare_lanes = narrowing.unknown_from != KNOWS_ALL;
    if (narrows_own_codes) narrowing.first_loop = float16_to_hybrid[kernel];
    narrowing.rules.streams = narrowing.bytes == 1 && count >= LEAST_STREAMED;
    int64_t before_first_line = narrowing.rules.streams ? (int64_t)(-(uintptr_t)y % LINE_BYTES) : 0;
    int x_bytes = wide_float_bytes(source);
    LINE_ALIGNED uint32_t buffer[CHUNK], spare[GROUP];
    uint8_t doubts[CHUNK];
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(at < before_first_line ? before_first_line : count - at);
        int64_t padded = padded_count(length);
        const void *chunk = zero_padded(input_at(x, at, x_bytes), length, padded, x_bytes, spare), *wide = NULL;
        if (has_rare_lanes || !narrows_own_codes) wide = widened_chunk(kernel, source, padded, chunk, buffer);
        asim_narrow(&narrowing, length, narrows_own_codes ? chunk : wide, output_at(y, at, narrowing.bytes));
        if (has_rare_lanes && asim_find_rare(kernel, length, wide, narrowing.unknown_from, INT32_MAX, doubts))
            FOR_EACH_RARE_LANE(i, length, doubts)
                store_code(y, at + i, narrowing.bytes, general(plan, load_code(chunk, i, x_bytes)));
    }
    X86_ONLY(if (narrowing.rules.streams) asim_end_streaming();)
    return true;
}

uint64_t asim_settle_cast(int32_t kernel, int32_t source, int32_t least, asim_code_function *questions_of,
                          const void *plan, int64_t count, const void *x, uint8_t *settled)
{
    int bytes = wide_float_bytes(source);
    LINE_ALIGNED uint32_t buffer[CHUNK], spare[GROUP];
    uint8_t doubts[CHUNK];
    uint64_t found = 0;
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(count - at);
        const void *chunk = zero_padded(input_at(x, at, bytes), length, padded_count(length), bytes, spare);
        const void *wide = widened_chunk(kernel, source, padded_count(length), chunk, buffer);
        memset(settled + at, 1, (size_t)length);
        if (asim_find_rare(kernel, length, wide, least, INT32_MAX, doubts))
            FOR_EACH_RARE_LANE(i, length, doubts)
                record_questions(questions_of(plan, load_code(chunk, i, bytes)), settled, at + i, &found);
    }
    return found;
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
