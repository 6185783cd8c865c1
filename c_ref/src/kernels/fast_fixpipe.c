/* The Fixpipe. On the default readings its product is IEEE 754's.
 *
 * The others need to know on which side of that product the exact one lies. The low bits of the significands' product
 * tell; for an int32 that a float32 cannot hold, the product in double precision does, which is exact: 32 bits times 11.
 * A product that is not rounded at all becomes a float32 rounded to odd, which leaves the rounding to a narrower type
 * correct. All that holds for normal numbers, so a lane with any other, a zero accumulator apart, is rare. */
#include "../units/scale_rule.h"
#include "doubts.h"
#include "elementwise.h"
#include "host_floats.h"
#include "lanes.h"
#include "narrowing.h"

/* A word for each lane, or one for all. The loops take a stride that is a constant. */
INLINED uint64_t word_of(const void *words, int64_t i, int stride) { return load_code(words, i * stride, 8); }

/* A field of the word's upper half, in the low bits. */
INLINED uint32_t field_at(uint64_t word, int at) { return (uint32_t)(word >> 32) >> (at - 32); }

/* The readings, as masks of all ones or none. Of two roundings that are both set, the greater magnitude is taken. */
typedef struct {
    uint32_t relu, relu_sign, clears_zeros;
    uint32_t shifts_further, shift_carry, shift_wraps, doubts_shifts;
    uint32_t integer_nearest, integer_cut, integer_exact;
    uint32_t product_nearest, product_cut, product_sticky;
    int32_t rare_from; /* a product's magnitude */
} fixpipe_rules;

enum { DOUBTS_PRODUCT = 1, DOUBTS_INTEGER = 2, DOUBTS_RELU = 4, DOUBTS_ZERO = 8 };
enum { LOST_BITS = 52 - FRACTION_BITS };

INLINED bool relu_stops(int32_t source, uint32_t acc)
{
    if (source == ASIM_INT32) return acc >> 31;
    return acc - UINT32_C(0x80000001) < (uint32_t)INFINITE_MAGNITUDE; /* neither -0 nor NaN */
}

INLINED uint32_t ieee_product(int32_t source, uint32_t relu, uint32_t acc, uint64_t word)
{
    float x = source == ASIM_INT32 ? (float)as_signed(acc) : as_float(acc);
    return as_code(x * as_float((uint32_t)word & WORD_SCALE_MASK)) & ~kept_if(relu_stops(source, acc), relu);
}

/* Less than zero, since -2^31 is an int32 and 2^31 is not. */
INLINED int32_t negative_magnitude(uint32_t acc) { return lesser(as_signed(acc), as_signed(0 - acc)); }

INLINED double integer_magnitude(fixpipe_rules rules, uint32_t acc)
{
    int32_t exact = negative_magnitude(acc);
    uint32_t code = as_code((float)exact);
    uint32_t cut = code - ((int32_t)as_float(code) < exact);
    int32_t rounded = (int32_t)as_float((code & rules.integer_nearest) | (cut & rules.integer_cut));
    return -(double)lesser(rounded, as_signed((uint32_t)exact & rules.integer_exact));
}

/* A magnitude, rounded to nearest; and a number that has the sign of what the rounding added. */
typedef struct {
    uint32_t nearest;
    int32_t excess;
} rounded_product_lane;

/* The significands' product has 10 or 11 bits more than a float32, as the exponents tell. The excess is at most half a
 * unit, so the low 12 bits of each side give it. They are moved to the top. */
INLINED rounded_product_lane short_product(uint32_t x, uint32_t scale)
{
    uint32_t nearest = as_code(as_float(x) * as_float(scale)), rounded = nearest << 30;
    rounded += rounded & (((nearest ^ x ^ scale) >> FRACTION_BITS & 1) - 1);
    rounded_product_lane product = {nearest, as_signed(rounded - x * ((scale << 7 & 0x3FF00000) | 0x40000000))};
    return product;
}

INLINED rounded_product_lane long_product(double x, uint32_t scale)
{
    double exact = x * as_float(scale);
    uint32_t nearest = as_code((float)exact) & INT32_MAX;
    rounded_product_lane product = {nearest, as_signed(((nearest << LOST_BITS) - (uint32_t)as_wide_code(exact)) << 2)};
    return product;
}

/* Its top bit is set if the magnitude is outside [least, end). */
INLINED uint32_t outside(uint32_t magnitude, int32_t least, int32_t end)
{
    return (magnitude - (uint32_t)least) | ((uint32_t)end - 1 - magnitude);
}

/* The top bit says whether a lane is rare, and any other that its int32 may be too long for a float32. */
typedef struct {
    uint32_t lanes[CHUNK], any;
} lane_marks;

INLINED uint32_t ruled_product(int32_t source, bool is_long, fixpipe_rules rules, uint32_t acc, uint64_t word,
                               uint32_t *mark, uint32_t *any)
{
    uint32_t x = (source == ASIM_INT32 ? as_code((float)as_signed(acc)) : acc) & INT32_MAX;
    uint32_t scale = (uint32_t)word & WORD_SCALE_MASK & INT32_MAX, nought = x - 1;
    rounded_product_lane product = is_long ? long_product(integer_magnitude(rules, acc), scale) : short_product(x, scale);
    uint32_t cut = product.nearest - (product.excess > 0);
    cut = (cut | kept_if(product.excess != 0, rules.product_sticky & 1)) & rules.product_cut;
    uint32_t code = (uint32_t)greater(as_signed(product.nearest & rules.product_nearest), as_signed(cut));
    code |= (acc ^ (uint32_t)word) & SIGN_BIT & ~(nought & rules.clears_zeros);

    uint32_t unusual = outside(product.nearest, 2 * BINADE, rules.rare_from) | (source == ASIM_INT32 ? 0 : x - BINADE);
    unusual = ((unusual & ~nought) | outside(scale, BINADE, INFINITE_MAGNITUDE)) & SIGN_BIT;
    *any |= *mark = unusual | (source == ASIM_INT32 ? (acc + 2 * BINADE) >> (FRACTION_BITS + 2) : 0);
    uint32_t stopped = (0 - ((acc & ~nought) >> 31)) & rules.relu;
    return (code & ~stopped) | (rules.relu_sign & stopped & SIGN_BIT);
}

/* An upstream question counts against a lane that ReLU leaves unsettled. */
INLINED uint8_t doubts_of(fixpipe_rules rules, bool is_integer, uint32_t acc, uint64_t word, uint32_t mark)
{
    uint32_t kind = as_signed(acc & rules.relu) < 0 ? DOUBTS_RELU : DOUBTS_PRODUCT;
    kind |= kept_if(mark & INT32_MAX, DOUBTS_INTEGER);
    kind = acc << !is_integer ? kind : (uint32_t)DOUBTS_ZERO;
    mark |= field_at(word, WORD_SHIFT_ENABLE_AT) << 31 & rules.doubts_shifts;
    return (uint8_t)(kind | (mark >> 24 & RARE));
}

INLINED uint32_t shifted(fixpipe_rules rules, uint32_t acc, uint64_t word)
{
    uint32_t negative = 0 - (acc >> 31), places = field_at(word, WORD_SHIFT_AT) % (1 << WORD_SHIFT_BITS);
    uint32_t by_n = (acc ^ negative) >> places;
    uint32_t whole = ((by_n >> (rules.shifts_further & 1)) ^ negative) + ((by_n ^ negative) & rules.shift_carry & 1);
    uint32_t wrapped = ((whole & 0xFFFF) ^ 0x8000) - 0x8000;
    uint32_t narrow = (uint32_t)lesser(greater(as_signed(whole), INT16_MIN), INT16_MAX);
    narrow = (wrapped & rules.shift_wraps) | (narrow & ~rules.shift_wraps);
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
FIXPIPE_LOOP(rule_int32, 4, ruled_product(ASIM_INT32, false, rules, code, word, marks->lanes + i, &any));
FIXPIPE_LOOP(rule_long_int32, 4, ruled_product(ASIM_INT32, true, rules, code, word, marks->lanes + i, &any));
FIXPIPE_LOOP(rule_float32, 4, ruled_product(ASIM_FLOAT32, false, rules, code, word, marks->lanes + i, &any));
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

static void start_chunks(fixpipe_chunk *chunk, int32_t kernel, const asim_fixpipe_plan *plan, int word_stride)
{
    chunk->kernel = kernel;
    chunk->plan = plan;
    chunk->narrowing = asim_narrowing_for(kernel, &plan->chip->readings, &plan->encoding);
    if (plan->overflows_before_rounding && !plan->encoding.clamps_overflow) chunk->narrowing.rules.nan_above = E4M3_MAX;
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

static void scale_and_narrow(fixpipe_chunk *chunk, const fixpipe_rules *rules, int64_t length, void *y)
{
    LINE_ALIGNED uint32_t narrow_acc[CHUNK], products[CHUNK];
    uint8_t spare_y[GROUP];
    const void *acc = chunk->acc, *words = chunk->words;
    int64_t padded = padded_count(length);
    int kernel = chunk->kernel, stride = chunk->word_stride;
    bool is_integer = chunk->plan->config.source == ASIM_INT32;
    lane_marks *marks = &chunk->marks;
    if (!HAS_HOST_FLOATS) {
        memset(y, 0, (size_t)(length * chunk->narrowing.bytes));
        memset(marks, 0xFF, sizeof *marks);
        return;
    }
    marks->any = 0;
    if (is_integer && chunk->plan->chip->fixpipe_shift) {
        shift_int32[kernel](rules, padded, acc, words, stride, narrow_acc, marks);
        acc = narrow_acc;
    }
    if (!chunk->is_long) {
        (chunk->is_ieee ? is_integer ? scale_int32 : scale_float32 : is_integer ? rule_int32 : rule_float32)[kernel](
            rules, padded, acc, words, stride, products, marks);
        chunk->is_long = marks->any & INT32_MAX & (rules->integer_cut | rules->integer_exact);
    }
    if (chunk->is_long) rule_long_int32[kernel](rules, padded, acc, words, stride, products, marks);
    if (is_float_format(chunk->plan->encoding.format)) {
        asim_narrow(&chunk->narrowing, length, products, y);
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
    /* With room for the rounding, and for the other corner. */
    rules.rare_from = lesser(chunk->narrowing.unknown_from, INFINITE_MAGNITUDE) - GROUP;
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
    fixpipe_chunk chunk;
    start_chunks(&chunk, kernel, plan, word_stride);
    chunk.is_ieee = HAS_HOST_FLOATS && has_no_rare_lanes(&chunk);
    if (plan->config.target == ASIM_INT32) {
        copy_lanes(ASIM_INT32, (uint32_t)plan->config.relu, count, acc, y);
        return;
    }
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
        scale_and_narrow(&chunk, &rules, chunk.length, output_at(y, at, bytes));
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

/* The inner corner has the least magnitude and +0, and the outer one the greatest and -0. Hybrid rounding keeps no
 * order, but it meets no candidate besides these two. */
static void plan_corners(const fixpipe_chunk *chunk, uint64_t open, fixpipe_rules *inner, fixpipe_rules *outer)
{
    const asim_fixpipe_config *config = &chunk->plan->config;
    asim_readings in = chunk->plan->chip->readings, out = in;
#define PART(field, NAME, inward, outward)     \
    if (open & ASKS(NAME)) {                   \
        in.field = ASIM_##NAME##_##inward;     \
        out.field = ASIM_##NAME##_##outward;   \
    }
    PART(product_rounding, PRODUCT_ROUNDING, TRUNC, EXACT)
    PART(int_to_float, INT_TO_FLOAT, TRUNC, EXACT)
    PART(relu_negative, RELU_NEGATIVE, ZERO, TIMES_ZERO)
    PART(zero_product_sign, ZERO_PRODUCT_SIGN, POSITIVE, IEEE)
    PART(noquant_float32, NOQUANT_FLOAT32, SCALE_OF_ONE, COPY)
#undef PART
    *inner = rules_for(chunk, &in);
    *outer = rules_for(chunk, &out);
    if (open & ASKS(PRODUCT_ROUNDING)) outer->product_nearest = all_if(true);
    if (open & ASKS(INT_TO_FLOAT)) outer->integer_nearest = all_if(true);
    outer->doubts_shifts = all_if(config->source == ASIM_INT32 && chunk->plan->chip->fixpipe_shift &&
                                  open & (ASKS(SHIFT_ROUNDING) | ASKS(SHIFT_NARROWING)));
    const asim_format *target = chunk->plan->encoding.format;
    if (open & asim_fixpipe_edge_questions(config) && is_float_format(target)) {
        uint64_t largest = asim_nearest_code(&asim_float32, asim_decode(target, target->max_code));
        outer->rare_from = lesser(outer->rare_from, (int32_t)largest - GROUP);
    }
}

uint64_t asim_fixpipe_settle(int32_t kernel, asim_forking *forking, const asim_fixpipe_plan *plan, uint64_t found,
                             int64_t count, const void *acc, const void *words, int word_stride, uint8_t *settled)
{
    fixpipe_chunk chunk;
    fixpipe_rules inner, outer;
    uint64_t open = forking->open;
    start_chunks(&chunk, kernel, plan, word_stride);
    chunk.forking = forking;
    plan_corners(&chunk, open, &inner, &outer);
    uint64_t zero_questions = ASKS(ZERO_PRODUCT_SIGN) | (is_noquant(&plan->config) ? ASKS(NOQUANT_FLOAT32) : 0);
    asim_settler settler = {
        kernel,
        {open & ASKS(PRODUCT_ROUNDING), open & ASKS(INT_TO_FLOAT), open & ASKS(RELU_NEGATIVE), open & zero_questions},
        found, lane_questions, &chunk};
    LINE_ALIGNED uint32_t inner_codes[CHUNK], outer_codes[CHUNK];
    LINE_ALIGNED uint8_t doubts[CHUNK];
    host_float_state callers = borrow_host_floats();
    for (int64_t at = 0; at < count; at += chunk.length) {
        load_chunk(&chunk, at, count, acc, words);
        scale_and_narrow(&chunk, &inner, padded_count(chunk.length), inner_codes);
        scale_and_narrow(&chunk, &outer, padded_count(chunk.length), outer_codes);
        find_doubts(&chunk, &outer, doubts);
        asim_settle(&settler, chunk.length, chunk.narrowing.bytes, inner_codes, outer_codes, doubts, settled + at);
    }
    return_host_floats(callers);
    return settler.found;
}
