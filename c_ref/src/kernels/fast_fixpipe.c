/* The Fixpipe on the default readings, where its product is IEEE 754's. */
#include "../units/scale_rule.h"
#include "elementwise.h"
#include "host_floats.h"
#include "lanes.h"
#include "narrowing.h"

/* A word for each lane, or one for all. The loops take a stride that is a constant. */
INLINED uint64_t word_of(const void *words, int64_t i, int stride) { return load_code(words, i * stride, 8); }

/* A field of the word's upper half, in the low bits. */
INLINED uint32_t field_at(uint64_t word, int at) { return (uint32_t)(word >> 32) >> (at - 32); }

INLINED bool relu_stops(int32_t source, uint32_t acc)
{
    if (source == ASIM_INT32) return acc >> 31;
    return acc - UINT32_C(0x80000001) < (uint32_t)INFINITE_MAGNITUDE; /* neither -0 nor NaN */
}

INLINED uint32_t product(int32_t source, uint32_t relu, uint32_t acc, uint64_t word)
{
    float x = source == ASIM_INT32 ? (float)as_signed(acc) : as_float(acc);
    return as_code(x * as_float((uint32_t)word & WORD_SCALE_MASK)) & ~kept_if(relu_stops(source, acc), 0 - relu);
}

INLINED uint32_t shifted(uint32_t acc, uint64_t word)
{
    uint32_t negative = 0 - (acc >> 31), places = field_at(word, WORD_SHIFT_AT) % (1 << WORD_SHIFT_BITS) + 1;
    uint32_t narrow = (uint32_t)lesser((int32_t)((acc ^ negative) >> places), INT16_MAX) ^ negative;
    return field_at(word, WORD_SHIFT_ENABLE_AT) & 1 ? narrow : acc;
}

INLINED uint8_t byte_of(uint32_t scaled, uint64_t word)
{
    const int32_t sign = -WORD_OFFSET_MIN;
    int32_t offset = ((int32_t)(field_at(word, WORD_OFFSET_AT) % (1 << WORD_OFFSET_BITS)) ^ sign) - sign;
    int32_t least = (int32_t)(field_at(word, WORD_SIGNED_AT) & 1) * INT8_MIN;
    return (uint8_t)lesser(greater(nearest_int9(scaled) + offset, least), least + UINT8_MAX);
}

#define LOOP_WITH_STRIDE(stride, bytes, result)    \
    FOR_EACH_LANE(i, count) {                      \
        uint32_t code = lane_of(x, i, 4);          \
        uint64_t word = word_of(words, i, stride); \
        store_code(y, i, bytes, result);           \
    }

#define FIXPIPE_LOOP(name, bytes, result)                                                                        \
    FOR_EACH_KERNEL(name,                                                                                        \
                    (uint32_t relu, int64_t count, const void *RESTRICT x, const void *RESTRICT words,           \
                     int word_stride, void *RESTRICT y),                                                         \
                    (void)relu;                                                                                  \
                    if (word_stride) LOOP_WITH_STRIDE(1, bytes, result) else LOOP_WITH_STRIDE(0, bytes, result))

FIXPIPE_LOOP(shift_int32, 4, shifted(code, word));
FIXPIPE_LOOP(scale_int32, 4, product(ASIM_INT32, relu, code, word));
FIXPIPE_LOOP(scale_float32, 4, product(ASIM_FLOAT32, relu, code, word));
FIXPIPE_LOOP(offset_to_byte, 1, byte_of(code, word));

INLINED void copy_lanes(int32_t source, uint32_t relu, int64_t count, const void *RESTRICT acc, void *RESTRICT y)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t code = lane_of(acc, i, 4);
        store_code(y, i, 4, code & ~kept_if(relu_stops(source, code), 0 - relu));
    }
}

/* The products of whole groups. */
static void scale(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                  int word_stride, uint32_t *products)
{
    uint32_t relu = (uint32_t)plan->config.relu, narrow_acc[CHUNK];
    bool is_integer = plan->config.source == ASIM_INT32;
    if (is_integer && plan->chip->fixpipe_shift) {
        shift_int32[kernel](relu, count, acc, words, word_stride, narrow_acc);
        acc = narrow_acc;
    }
    (is_integer ? scale_int32 : scale_float32)[kernel](relu, count, acc, words, word_stride, products);
}

static void scale_and_narrow(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc,
                             const void *words, int word_stride, void *y)
{
    asim_narrowing narrowing = asim_narrowing_for(kernel, &plan->encoding);
    LINE_ALIGNED uint32_t products[CHUNK], spare_acc[GROUP];
    uint64_t spare_words[GROUP];
    uint8_t spare_y[GROUP];
    for (int64_t at = 0, length; at < count; at += length) {
        length = next_chunk(count - at);
        int64_t padded = padded_count(length);
        const void *chunk = zero_padded(input_at(acc, at, 4), length, padded, 4, spare_acc);
        const void *its_words =
            word_stride ? zero_padded(input_at(words, at, 8), length, padded, 8, spare_words) : words;
        void *output = output_at(y, at, narrowing.bytes);

        scale(kernel, plan, padded, chunk, its_words, word_stride, products);
        if (is_float_format(plan->encoding.format)) {
            asim_narrow(&narrowing, length, products, output);
        } else {
            offset_to_byte[kernel](0, padded, products, its_words, word_stride, length == padded ? output : spare_y);
            if (length != padded) memcpy(output, spare_y, (size_t)length);
        }
    }
}

static void run_fast(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                     int word_stride, void *y)
{
    const asim_fixpipe_config *config = &plan->config;
    if (!config->scaled && config->source == config->target) {
        if (config->source == ASIM_INT32) copy_lanes(ASIM_INT32, (uint32_t)config->relu, count, acc, y);
        else copy_lanes(ASIM_FLOAT32, (uint32_t)config->relu, count, acc, y);
        return;
    }
    const uint64_t one = WORD_OF_ONE;
    host_float_state callers = borrow_host_floats();
    scale_and_narrow(kernel, plan, count, acc, config->scaled ? words : &one, config->scaled && word_stride, y);
    return_host_floats(callers);
}

static bool knows_the_readings(const asim_fixpipe_plan *plan)
{
    const asim_readings *r = &plan->chip->readings;
    const asim_fixpipe_config *config = &plan->config;
    const asim_encoding *encoding = &plan->encoding;
    bool is_integer = config->source == ASIM_INT32;
    if (config->relu && (r->relu_negative || (!is_integer && r->relu_nan))) return false;
    if (!config->scaled && config->source == config->target) return is_integer || !r->noquant_float32;

    if (is_integer && r->int_to_float) return false;
    if (is_integer && plan->chip->fixpipe_shift && (r->shift_rounding || r->shift_narrowing)) return false;
    if (config->scaled && (r->product_rounding || r->special_scale)) return false;
    if (r->zero_product_sign || r->float32_subnormals) return false;
    if (!is_float_format(encoding->format)) return !r->byte_nan;
    if (config->target == ASIM_FLOAT32 && encoding->clamps_overflow) return false;
    return encoding->clamps_overflow == encoding->clamps_infinity && !plan->overflows_before_rounding &&
           asim_can_narrow(r, encoding);
}

void asim_fixpipe_run(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                      int word_stride, void *y)
{
    if (HAS_HOST_FLOATS && knows_the_readings(plan)) {
        run_fast(kernel, plan, count, acc, words, word_stride, y);
        return;
    }
    int y_bytes = bytes_of(plan->encoding.format);
    for (int64_t i = 0; i < count; i++) {
        uint64_t word = plan->config.scaled ? load_code(words, i * word_stride, 8) : 0;
        store_code(y, i, y_bytes, asim_fixpipe_code(plan, (uint32_t)load_code(acc, i, 4), word));
    }
}
