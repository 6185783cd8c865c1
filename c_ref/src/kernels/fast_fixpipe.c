/* The Fixpipe's codes and its mask, a chunk at a time. fixpipe_lanes.h says why its bits are exact. */
#include "elementwise.h"
#include "fixpipe_lanes.h"
#include "host_floats.h"
#include "narrowing.h"
#include "operands.h"

enum { MARGIN = 16 }; /* ulps below a limit: room for any rounding of the product */

#define LOOP_WITH_STRIDE(stride, bytes, result)    \
    FOR_EACH_LANE(i, count) {                      \
        uint32_t code = lane_of(x, i, 4);          \
        uint64_t word = word_of(words, i, stride); \
        store_code(y, i, bytes, result);           \
    }

#define LOOPS(bytes, result) \
    if (word_stride) LOOP_WITH_STRIDE(1, bytes, result) else LOOP_WITH_STRIDE(0, bytes, result)

#define FIXPIPE_LOOP(name, bytes, result)                                                                           \
    FOR_EACH_KERNEL(name,                                                                                           \
                    (const fixpipe_rules *given, int64_t count, const void *RESTRICT x, const void *RESTRICT words, \
                     int word_stride, void *RESTRICT y, lane_marks *RESTRICT marks),                                \
                    fixpipe_rules rules = *given; uint32_t any = 0; (void)rules;                                    \
                    LOOPS(bytes, result) marks->any |= any)

FIXPIPE_LOOP(shift_int32, 4, shifted(rules, code, word));
FIXPIPE_LOOP(scale_int32, 4, ieee_product(ASIM_INT32, rules.relu, code, word));
FIXPIPE_LOOP(scale_float32, 4, ieee_product(ASIM_FLOAT32, rules.relu, code, word));
#define RULED(source, form) ruled_product(source, form, rules, code, word, marks->lanes + i, &any)
FIXPIPE_LOOP(rule_int32, 4, RULED(ASIM_INT32, SHORT_PRODUCT));
FIXPIPE_LOOP(rule_long_int32, 4, RULED(ASIM_INT32, LONG_PRODUCT));
FIXPIPE_LOOP(rule_float32, 4, RULED(ASIM_FLOAT32, SHORT_PRODUCT));
FIXPIPE_LOOP(rule_unscaled, 4, RULED(ASIM_FLOAT32, UNSCALED));
FIXPIPE_LOOP(doubt_int32, 1, doubts_of(rules, true, code, word, marks->lanes[i]));
FIXPIPE_LOOP(doubt_float32, 1, doubts_of(rules, false, code, word, marks->lanes[i]));
FIXPIPE_LOOP(offset_to_byte, 1, byte_of(code, word));

INLINED void copy_lanes(int32_t source, uint32_t relu, int64_t count, const void *RESTRICT acc, void *RESTRICT y)
{
    for (int64_t i = 0; i < count; i++) {
        uint32_t code = lane_of(acc, i, 4);
        store_code(y, i, 4, code & ~kept_if(relu_stops(source, code), 0 - relu));
    }
}

/* ---- One chunk ---- */

typedef struct {
    int32_t kernel;
    const asim_fixpipe_plan *plan;
    asim_narrowing narrowing;
    asim_forking *forking; /* for a mask */
    int word_stride;
    bool is_ieee, is_long; /* the second stays set once a long int32 has come */
    lane_marks marks;
    int64_t length;
    const void *acc, *words; /* padded to whole groups */
    uint32_t spare_acc[GROUP];
    uint64_t spare_words[GROUP];
} fixpipe_chunk;

static asim_narrowing narrowing_of(int32_t kernel, const asim_fixpipe_plan *plan)
{
    asim_narrowing narrowing = asim_narrowing_for(kernel, &plan->chip->readings, &plan->encoding);
    if (plan->overflows_before_rounding && !plan->encoding.clamps_overflow) narrowing.rules.nan_above = E4M3_MAX;
    return narrowing;
}

static void start_chunks(fixpipe_chunk *chunk, int32_t kernel, const asim_fixpipe_plan *plan, int word_stride)
{
    chunk->kernel = kernel;
    chunk->plan = plan;
    chunk->narrowing = narrowing_of(kernel, plan);
    chunk->is_ieee = chunk->is_long = false;
    chunk->word_stride = plan->config.scaled && word_stride;
}

static void load_chunk(fixpipe_chunk *chunk, int64_t at, int64_t count, const void *acc, const void *words)
{
    static const uint64_t one = WORD_OF_ONE;
    int64_t length = chunk->length = next_chunk(count - at), padded = padded_count(length);
    chunk->acc = zero_padded(input_at(acc, at, 4), length, padded, 4, chunk->spare_acc);
    chunk->words = chunk->plan->config.scaled ? words : &one;
    if (chunk->word_stride) chunk->words = zero_padded(input_at(words, at, 8), length, padded, 8, chunk->spare_words);
}

static void scale_and_narrow(fixpipe_chunk *chunk, const fixpipe_rules *rules, const asim_narrowing *narrowing,
                             int64_t length, void *y)
{
    LINE_ALIGNED uint32_t narrow_acc[CHUNK], products[CHUNK];
    uint8_t spare_y[GROUP];
    const void *acc = chunk->acc, *words = chunk->words;
    int64_t padded = padded_count(length);
    int kernel = chunk->kernel, stride = chunk->word_stride;
    bool is_integer = chunk->plan->config.source == ASIM_INT32;
    lane_marks *marks = &chunk->marks;
    if (!HAS_HOST_FLOATS) {
        memset(y, 0, (size_t)(length * narrowing->bytes));
        memset(marks, 0xFF, sizeof *marks);
        return;
    }
    marks->any = 0;
    if (is_integer && chunk->plan->chip->fixpipe_shift) {
        shift_int32[kernel](rules, padded, acc, words, stride, narrow_acc, marks);
        acc = narrow_acc;
    }
    if (!chunk->is_long) {
        (chunk->is_ieee               ? is_integer ? scale_int32 : scale_float32
         : is_integer                 ? rule_int32
         : chunk->plan->config.scaled ? rule_float32
                                      : rule_unscaled)[kernel](rules, padded, acc, words, stride, products, marks);
        chunk->is_long = marks->any & INT32_MAX & (rules->integer_cut | rules->integer_exact);
    }
    if (chunk->is_long) rule_long_int32[kernel](rules, padded, acc, words, stride, products, marks);
    if (is_float_format(chunk->plan->encoding.format)) {
        asim_narrow(narrowing, length, products, y);
    } else {
        offset_to_byte[kernel](rules, padded, products, words, stride, length == padded ? y : spare_y, marks);
        if (length != padded) memcpy(y, spare_y, (size_t)length);
    }
}

static void find_doubts(fixpipe_chunk *chunk, const fixpipe_rules *rules, uint8_t *doubts)
{
    (chunk->plan->config.source == ASIM_INT32 ? doubt_int32 : doubt_float32)[chunk->kernel](
        rules, padded_count(chunk->length), chunk->acc, chunk->words, chunk->word_stride, doubts, &chunk->marks);
}

/* ---- The codes ---- */

static uint32_t all_if(bool condition) { return 0 - (uint32_t)condition; }

static fixpipe_rules rules_for(const fixpipe_chunk *chunk, const asim_readings *r)
{
    const asim_fixpipe_config *config = &chunk->plan->config;
    bool is_cut = r->product_rounding == ASIM_PRODUCT_ROUNDING_TRUNC;
    bool is_odd = r->product_rounding == ASIM_PRODUCT_ROUNDING_EXACT && config->target != ASIM_FLOAT32 &&
                  config->round_mode != ASIM_HYBRID;
    fixpipe_rules rules;
    rules.relu = all_if(config->relu);
    rules.relu_sign = all_if(r->relu_negative == ASIM_RELU_NEGATIVE_TIMES_ZERO);
    rules.clears_zeros = all_if(r->zero_product_sign == ASIM_ZERO_PRODUCT_SIGN_POSITIVE && !fixpipe_copies(r, config));
    rules.shifts_further = all_if(r->shift_rounding != ASIM_SHIFT_ROUNDING_BY_N);
    rules.shift_carry = all_if(r->shift_rounding == ASIM_SHIFT_ROUNDING_HALF_UP);
    rules.shift_wraps = all_if(r->shift_narrowing == ASIM_SHIFT_NARROWING_WRAP);
    rules.doubts_shifts = 0;
    rules.integer_nearest = all_if(r->int_to_float == ASIM_INT_TO_FLOAT_RINT);
    rules.integer_cut = all_if(r->int_to_float == ASIM_INT_TO_FLOAT_TRUNC);
    rules.integer_exact = all_if(r->int_to_float == ASIM_INT_TO_FLOAT_EXACT);
    rules.product_nearest = all_if(!is_cut && !is_odd);
    rules.product_cut = all_if(is_cut || is_odd);
    rules.product_sticky = all_if(is_odd);
    rules.rare_from = lesser(chunk->narrowing.unknown_from, INFINITE_MAGNITUDE) - MARGIN;
    return rules;
}

/* Whether IEEE 754's product and the narrowing are right in every lane. */
static bool has_no_rare_lanes(const fixpipe_chunk *chunk)
{
    const asim_readings *r = &chunk->plan->chip->readings;
    const asim_fixpipe_config *config = &chunk->plan->config;
    bool is_integer = config->source == ASIM_INT32;
    if (config->relu && (r->relu_negative || (!is_integer && r->relu_nan))) return false;
    if (fixpipe_copies(r, config)) return true;
    if ((is_integer && r->int_to_float) || r->zero_product_sign || r->float32_subnormals) return false;
    if (config->scaled && (r->product_rounding || r->special_scale)) return false;
    return is_float_format(chunk->plan->encoding.format) ? chunk->narrowing.unknown_from == KNOWS_ALL : !r->byte_nan;
}

void asim_fixpipe_run(int32_t kernel, const asim_fixpipe_plan *plan, int64_t count, const void *acc, const void *words,
                      int word_stride, void *y)
{
    if (plan->config.target == ASIM_INT32) {
        copy_lanes(ASIM_INT32, (uint32_t)plan->config.relu, count, acc, y);
        return;
    }
    fixpipe_chunk chunk;
    start_chunks(&chunk, kernel, plan, word_stride);
    chunk.is_ieee = HAS_HOST_FLOATS && has_no_rare_lanes(&chunk);
    if (chunk.is_ieee && fixpipe_copies(&plan->chip->readings, &plan->config)) {
        copy_lanes(ASIM_FLOAT32, (uint32_t)plan->config.relu, count, acc, y);
        return;
    }
    fixpipe_rules rules = rules_for(&chunk, &plan->chip->readings);
    LINE_ALIGNED uint8_t doubts[CHUNK];
    int bytes = chunk.narrowing.bytes;
    host_float_state callers = borrow_host_floats();
    for (int64_t at = 0; at < count; at += chunk.length) {
        load_chunk(&chunk, at, count, acc, words);
        scale_and_narrow(&chunk, &rules, &chunk.narrowing, chunk.length, output_at(y, at, bytes));
        if (!(chunk.marks.any & SIGN_BIT)) continue;
        find_doubts(&chunk, &rules, doubts);
        FOR_EACH_RARE_LANE(i, chunk.length, doubts)
            store_code(y, at + i, bytes,
                       asim_fixpipe_code(plan, lane_of(chunk.acc, i, 4), word_of(chunk.words, i, chunk.word_stride)));
    }
    return_host_floats(callers);
}

/* ---- The mask ---- */

static uint64_t lane_questions(void *context, int64_t lane)
{
    const fixpipe_chunk *chunk = (const fixpipe_chunk *)context;
    return asim_fixpipe_questions(chunk->forking, &chunk->plan->config, lane_of(chunk->acc, lane, 4),
                                  word_of(chunk->words, lane, chunk->word_stride));
}

typedef struct {
    fixpipe_rules rules;
    asim_narrowing narrowing;
} fixpipe_corner;

/* The inner corner has the least magnitude and +0, and the outer one the greatest and -0. Hybrid rounding keeps no
 * order, but it meets no candidate besides these two. */
static fixpipe_corner corner_of(const fixpipe_chunk *chunk, uint64_t open, bool is_outer)
{
    asim_chip chip = *chunk->plan->chip;
#define CHOOSE(field, NAME, inward, outward) \
    if (open & ASKS(NAME)) chip.readings.field = is_outer ? ASIM_##NAME##_##outward : ASIM_##NAME##_##inward;
    CHOOSE(product_rounding, PRODUCT_ROUNDING, TRUNC, EXACT)
    CHOOSE(int_to_float, INT_TO_FLOAT, TRUNC, EXACT)
    CHOOSE(relu_negative, RELU_NEGATIVE, ZERO, TIMES_ZERO)
    CHOOSE(zero_product_sign, ZERO_PRODUCT_SIGN, POSITIVE, IEEE)
    CHOOSE(noquant_float32, NOQUANT_FLOAT32, SCALE_OF_ONE, COPY)
    CHOOSE(deqf16_overflow, DEQF16_OVERFLOW, CLAMP, INF)
    CHOOSE(f322bf16_overflow, F322BF16_OVERFLOW, CLAMP, INF)
    CHOOSE(finite_overflow, FINITE_OVERFLOW, CLAMP, INF)
#undef CHOOSE
    asim_fixpipe_plan plan = asim_fixpipe_under(&chip, &chunk->plan->config);
    fixpipe_corner corner = {rules_for(chunk, &chip.readings), narrowing_of(chunk->kernel, &plan)};
    if (!is_outer) return corner;
    if (open & ASKS(PRODUCT_ROUNDING)) corner.rules.product_nearest = all_if(true);
    if (open & ASKS(INT_TO_FLOAT)) corner.rules.integer_nearest = all_if(true);
    corner.rules.doubts_shifts = all_if(plan.config.source == ASIM_INT32 && chip.fixpipe_shift &&
                                        open & (ASKS(SHIFT_ROUNDING) | ASKS(SHIFT_NARROWING)));
    return corner;
}

uint64_t asim_fixpipe_settle(int32_t kernel, asim_forking *forking, const asim_fixpipe_plan *plan, uint64_t found,
                             int64_t count, const void *acc, const void *words, int word_stride, uint8_t *settled)
{
    const asim_format *target = plan->encoding.format;
    uint64_t open = forking->open, on_edges = open & asim_fixpipe_edge_questions(&plan->config);
    uint64_t on_product = plan->config.scaled ? open & ASKS(PRODUCT_ROUNDING) : 0;
    uint64_t on_zero = open & (ASKS(ZERO_PRODUCT_SIGN) | (is_noquant(&plan->config) ? ASKS(NOQUANT_FLOAT32) : 0));
    fixpipe_chunk chunk;
    start_chunks(&chunk, kernel, plan, word_stride);
    chunk.forking = forking;
    asim_settler settler = {kernel, {on_product, open & ASKS(INT_TO_FLOAT), open & ASKS(RELU_NEGATIVE), on_zero},
                            found, lane_questions, &chunk};
    fixpipe_corner inner = corner_of(&chunk, open, false), outer = corner_of(&chunk, open, true);
    fixpipe_rules in_range_only = outer.rules;
    if (on_edges && is_float_format(target))
        in_range_only.rare_from =
            lesser(outer.rules.rare_from, (int32_t)float32_code(target, target->max_code) - MARGIN);

    LINE_ALIGNED uint32_t inner_codes[CHUNK], outer_codes[CHUNK];
    LINE_ALIGNED uint8_t doubts[CHUNK];
    host_float_state callers = borrow_host_floats();
    for (int64_t at = 0; at < count; at += chunk.length) {
        load_chunk(&chunk, at, count, acc, words);
        int64_t padded = padded_count(chunk.length);
        scale_and_narrow(&chunk, &inner.rules, &inner.narrowing, padded, inner_codes);
        scale_and_narrow(&chunk, &in_range_only, &outer.narrowing, padded, outer_codes);
        /* The corners know the overflow of a 16-bit float too, but its questions are suspected only where it may be. */
        bool may_overflow = chunk.marks.any & SIGN_BIT && target->bits == 16;
        if (may_overflow) scale_and_narrow(&chunk, &outer.rules, &outer.narrowing, padded, outer_codes);
        settler.suspects[0] = on_product | (may_overflow ? on_edges & ~ASKS(FIXPIPE_NAN_CODE) : 0);
        bool may_be_rare = chunk.marks.any & SIGN_BIT || outer.rules.doubts_shifts;
        if (!may_be_rare && !memcmp(inner_codes, outer_codes, (size_t)(padded * bytes_of(target)))) {
            memset(settled + at, true, (size_t)chunk.length);
            continue;
        }
        find_doubts(&chunk, &outer.rules, doubts);
        asim_settle(&settler, chunk.length, bytes_of(target), inner_codes, outer_codes, doubts, settled + at);
    }
    return_host_floats(callers);
    return settler.found;
}
