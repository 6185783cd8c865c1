#include "cube_method.h"

#include "../units/block_sum.h"
#include "cube_floats.h"
#include "host_floats.h"

/* A strip is packed over the whole of k, so longer sums would need too much memory. For the exact design, which cannot
 * continue a sum, so is a panel. */
enum { MAX_PRODUCTS = 1 << 20, MAX_EXACT_PRODUCTS = 1 << 16 };
enum { DOUBLE_PRECISION = 53, INT32_BITS = 31, SMALL_FRACTION_BITS = 3 /* the most that a float of one byte has */ };

const asim_vector_kernels *asim_vector_kernels_for(int32_t kernel)
{
#ifdef ASIM_VECTOR_KERNELS
    const asim_vector_kernels *all[] = {&asim_portable_vectors, X86_ONLY(&asim_avx2_vectors, &asim_avx512_vectors)};
    if (HAS_HOST_FLOATS) return all[kernel];
#endif
    (void)kernel;
    return NULL;
}

/* For integers or for 950-MX. */
static const asim_strip_kernel *dot_kernel_for(int32_t kernel, bool is_float)
{
#ifdef ASIM_X86_KERNELS
    if (kernel == ASIM_KERNEL_AVX512 && asim_has_vnni()) return is_float ? &asim_vnni_floats : &asim_vnni_integers;
    if (kernel != ASIM_KERNEL_PORTABLE) return is_float ? &asim_avx2_floats : &asim_avx2_integers;
#endif
    (void)kernel;
    return is_float ? &asim_portable_floats : &asim_portable_integers;
}

bool asim_packs_along_k(int32_t kernel, const asim_adder *adder)
{
    return adder->is_integer && dot_kernel_for(kernel, false)->pack_along_k;
}

/* ---- Float designs. The kernels meet no subnormal result, so what a design does with one is no matter. ---- */

/* Whether a product of two operands is an exact float32. */
static bool has_short_products(const asim_adder *adder) { return adder->hf32 || adder->a_format != &asim_float32; }

static bool is_950_mx(const asim_adder *adder)
{
    const asim_accumulator_design *design = &adder->design;
    return has_short_products(adder) && design->join == ASIM_JOIN_SEPARATE &&
           design->lost_bits == ASIM_LOST_BITS_TRUNC && design->result_rounding == ASIM_RESULT_ROUNDING_TRUNC &&
           design->fraction_bits == FRACTION_BITS && design->result_bits == FRACTION_BITS &&
           (design->block == FULL_BLOCK || design->block == HALF_BLOCK);
}

/* Each floor can move c away from zero by a unit of the window. This few of them keep it below 2^95. */
static int64_t most_float_products(const asim_accumulator_design *design)
{
    int32_t join = design->join;
    if (join == ASIM_JOIN_EXACT) return MAX_EXACT_PRODUCTS;
    bool cuts = join != ASIM_JOIN_EXACT_BLOCK && join != ASIM_JOIN_FMA;
    bool floors = design->lost_bits == ASIM_LOST_BITS_FLOOR || join == ASIM_JOIN_AFTER || join == ASIM_JOIN_HALVES;
    return cuts && floors ? INT64_C(2) << design->fraction_bits : (int64_t)MAX_PRODUCTS;
}

static void describe_codes(const asim_adder *adder, const asim_format *source, asim_code_layout *layout)
{
    /* bfloat16 holds every HiFloat8 value, and every tame MX value, in fields of a fixed width. */
    layout->is_scaled = adder->is_scaled;
    layout->is_widened = adder->is_scaled || source->layout == LAYOUT_TAPERED;
    const asim_format *format = layout->is_widened ? asim_format_of(ASIM_BFLOAT16) : source;
    for (unsigned code = 0; layout->is_widened && code < 256; code++)
        layout->widened[code] = (uint16_t)asim_nearest_code(format, asim_decode(source, code));

    /* An HF32 code is a float32's without its low bits. */
    int32_t bits = adder->hf32 ? hf32_fraction_bits_of(&adder->profile->later) : format->fraction_bits;
    int32_t dropped = format->fraction_bits - bits, bias = 1 - format->min_exponent;
    int32_t max_code = (int32_t)(format->max_code >> dropped);
    bool flushes = adder->design.subnormal_operands == ASIM_SUBNORMAL_OPERANDS_FLUSHED;
    layout->hf32 = adder->hf32;
    layout->ties_go_down = hf32_ties_go_down(adder);
    layout->bytes = operand_bytes(adder);
    layout->sign_bit = (uint32_t)(sign_bit_of(format) >> dropped);
    layout->fraction_bits = bits;
    layout->exponent_bias = bias;
    layout->least_kept = flushes ? (source->min_exponent + bias) << bits : 0;
    layout->least_tame = bias > TAME_OPERAND_EXPONENT ? (bias - TAME_OPERAND_EXPONENT) << bits : 1;
    layout->greatest_tame = lesser(((bias + TAME_OPERAND_EXPONENT) << bits) - 1, max_code);
    layout->least_nan = max_code + 1 + has_infinity(format);
}

/* Whether the window goes by a product's own leading bit. If not, the product is less than four times its gauge's. */
static bool gauges_whole_values(const asim_adder *adder)
{
    if (adder->splits) return adder->profile->later.float32_window == ASIM_FLOAT32_WINDOW_PRODUCT;
    return adder->design.join == ASIM_JOIN_SEPARATE || adder->design.join == ASIM_JOIN_WINDOWED;
}

static void describe_gauges(const asim_adder *adder, const asim_format *source, int32_t split, asim_code_layout *layout)
{
    layout->pieces = adder->splits ? PIECES : 1;
    layout->piece_masks = asim_piece_masks[split];
    int32_t leading_piece = adder->splits ? (int32_t)layout->piece_masks[0] : 0;
    layout->gauge_bits = gauges_whole_values(adder) ? INT32_MAX : EXPONENT_FIELD | leading_piece;
    layout->least_gauge = adder->normalises ? 0 : power_of_two(source->min_exponent);
}

static void describe_design(const asim_adder *adder, asim_method *method)
{
    const asim_accumulator_design *design = &adder->design;
    asim_code_layout *a = &method->row_layout, *b = &method->lane_layout;
    asim_design_numbers *numbers = &method->design;
    numbers->fraction_bits = design->fraction_bits;
    numbers->result_bits = design->result_bits;
    numbers->floors = design->lost_bits == ASIM_LOST_BITS_FLOOR;
    numbers->rounds = design->result_rounding == ASIM_RESULT_ROUNDING_RINT;
    numbers->cuts_c = adder->cuts_c || design->join != ASIM_JOIN_WINDOWED;
    numbers->pieces = a->pieces;
    numbers->join = design->join;
    numbers->block = design->block;
    if (design->join == ASIM_JOIN_EXACT || design->join == ASIM_JOIN_EXACT_BLOCK)
        numbers->fraction_bits = DOUBLE_PRECISION - 1; /* the only window that they meet */
    if (design->join == ASIM_JOIN_EXACT) numbers->block = FULL_BLOCK; /* any will do */
    if (design->join == ASIM_JOIN_FMA || (design->join == ASIM_JOIN_EXACT_BLOCK && design->block == 1)) {
        bool adds_as_the_host = has_short_products(adder) && numbers->rounds && numbers->result_bits == FRACTION_BITS;
        numbers->join = adds_as_the_host ? ASIM_JOIN_FMA : ASIM_JOIN_EXACT_BLOCK;
        numbers->block = 1;
    }

    /* A product of two pieces is a float too. But once scaled it may underflow, which a floor would show. */
    bool are_floats = has_short_products(adder) || (adder->splits && !gauges_whole_values(adder) && !numbers->floors);
    int spare_bits = INT32_BITS - design->fraction_bits - (gauges_whole_values(adder) ? 1 : 2);
    numbers->int32_lines = are_floats && spare_bits >= 0 ? 1 << spare_bits : 0;

    bool are_small = bytes_of(adder->a_format) == 1;
    a->in_pairs = b->in_pairs = numbers->in_pairs = are_small && numbers->block % 2 == 0;
    int product_bits = are_small ? 2 * SMALL_FRACTION_BITS + 1 : a->fraction_bits + b->fraction_bits + 1;
    numbers->are_lone = numbers->block == 1 && has_short_products(adder) && product_bits <= design->fraction_bits;

    int carries = 2 + top_bit(2 * (uint64_t)numbers->block - 1);
    numbers->widest_spread = DOUBLE_PRECISION - carries - a->fraction_bits - b->fraction_bits;
    int32_t spread = (a->greatest_tame >> a->fraction_bits) - (a->least_tame >> a->fraction_bits) +
                     (b->greatest_tame >> b->fraction_bits) - (b->least_tame >> b->fraction_bits);
    numbers->always_fits = numbers->block == 1 || spread <= numbers->widest_spread;
}

/* ---- The method ---- */

static void set_depth(asim_method *method, int64_t depth)
{
    method->depth = (int)depth;
    method->words = method->is_any_design ? words_in_lines(method->depth, method->design.pieces)
                    : method->is_float    ? words_in_block(method->depth)
                                          : 1;
}

static bool choose_for_floats(int32_t kernel, const asim_adder *adder, int step, asim_method *method)
{
    describe_gauges(adder, adder->a_format, adder->profile->later.float32_split, &method->row_layout);
    describe_gauges(adder, adder->b_format, ASIM_FLOAT32_SPLIT_8_8_8, &method->lane_layout);
    describe_design(adder, method);
    int block = method->design.block;
    method->is_any_design = !is_950_mx(adder) || (step && step != block);
    method->has_signed_zeros = adder->design.join == ASIM_JOIN_EXACT || adder->design.join == ASIM_JOIN_FMA;
    method->nan_code = asim_sum_code(adder, created_nan());
    set_depth(method, step ? step : method->is_any_design ? whole_blocks(block) : block);
    if (!method->is_any_design) return true;

    const asim_vector_kernels *vectors = asim_vector_kernels_for(kernel);
    if (vectors) method->kernel = &vectors->any_design;
    return vectors != NULL;
}

bool asim_choose_method(int32_t kernel, const asim_adder *adder, int64_t products, int step, asim_method *method)
{
    if (!in_range(products, 1, MAX_PRODUCTS)) return false;
    if (!adder->is_integer && products > most_float_products(&adder->design)) return false;
    memset(method, 0, sizeof *method);
    method->instructions = kernel;
    method->is_float = !adder->is_integer;
    method->kernel = dot_kernel_for(kernel, method->is_float);
    describe_codes(adder, adder->a_format, &method->row_layout);
    if (adder->b_format == adder->a_format) method->lane_layout = method->row_layout;
    else describe_codes(adder, adder->b_format, &method->lane_layout);
    if (method->is_float) return choose_for_floats(kernel, adder, step, method);

    /* Within this room no partial sum in any order leaves int32, so no reading of an overflow acts. */
    method->room = INT32_MAX - products * least_integer(adder->a_format) * least_integer(adder->a_format);
    set_depth(method, method->kernel->depth);
    return method->room >= 0;
}

bool asim_takes_biases(const asim_method *method, const void *bias, int64_t first, int64_t count)
{
    for (int64_t i = first; bias && !method->is_float && i < first + count; i++)
        if (!in_range(sign_extended(load_code(bias, i, 4), 32), -method->room, method->room)) return false;
    return true;
}

bool asim_repays_packing(const asim_method *method, int64_t rows, int64_t lanes)
{
    return lanes >= method->kernel->least_lanes && rows * lanes >= LEAST_OUTPUTS;
}

void asim_shorten_steps(asim_method *method, int64_t lines)
{
    int block = method->design.block, depth = method->depth;
    if (!method->is_float || lines >= depth) return;
    if (!method->is_any_design) {
        if (lines <= HALF_BLOCK) set_depth(method, lines > SHORT_BLOCK ? HALF_BLOCK : SHORT_BLOCK);
    } else if (block % depth == 0) {
        set_depth(method, min_of(rounded_up(lines, 2), depth)); /* an even k stays even */
        method->design.block = block / depth * method->depth;
    } else if (depth % block == 0) {
        /* A block of zeros may cut c, but a second one does not. */
        set_depth(method, min_of(rounded_up(lines, block) + block, depth));
    }
}

uint32_t asim_first_sum(const asim_method *method, const void *bias, int64_t index, uint8_t *flags)
{
    uint32_t code = bias ? (uint32_t)load_code(bias, index, 4) : 0, magnitude = code & INT32_MAX;
    bool is_tame = in_range(magnitude, POWER_OF_TWO(-TAME_BIAS_EXPONENT), POWER_OF_TWO(TAME_BIAS_EXPONENT) - 1);
    if (!method->is_float || is_tame) return code;
    if (magnitude || (code && method->has_signed_zeros))
        *flags |= magnitude > INFINITE_MAGNITUDE ? HOLDS_NAN : NEEDS_GENERAL_CODE;
    return 0;
}
