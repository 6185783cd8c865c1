/* DynamicBlockQuant on the default readings, where a quotient is correctly rounded.
 *
 * A quotient of two float32 numbers is never within 2^-49 of a rounding tie, relatively, so a product by the divisor's
 * reciprocal in double precision rounds to the same float32. Unlike a division in C, -ffast-math cannot approximate
 * it. AVX2 and AVX-512 divide the elements in assembly instead. */
#include "dividing_x86.h"
#include "elementwise.h"
#include "host_floats.h"
#include "lanes.h"
#include "narrowing.h"

/* A tile is a few blocks side by side. Its scales are worked out together, so that their latencies overlap. */
enum { TILE_GROUPS = 16, TILE = TILE_GROUPS * GROUP };

typedef struct {
    int32_t kernel, source;
    int x_bytes;
    int64_t cols, padded_cols;
    asim_narrowing narrowing;
    bool divides;
    asim_dividing_loop *divide; /* or NULL, to multiply */
    double full_scale, full_scale_reciprocal;
    int32_t least_amax, least_numerator; /* the divider flushes what is below them */
    int32_t cap, min_scale;              /* float32 codes, which are in order unless both are negative */
} block_plan;

/* Raises each block's largest code, less its sign. Codes are in the order of their magnitudes, with NaN above inf. */
#define LARGEST_LOOP(name, type, magnitude_mask)                                                             \
    FOR_EACH_KERNEL(name, (int64_t blocks, int64_t cols, const void *RESTRICT x, int32_t *RESTRICT largest), \
                    for (int64_t block = 0; block < blocks; block++) {                                       \
                        type most = 0;                                                                       \
                        FOR_EACH_LANE(i, cols) {                                                             \
                            type code = (type)(lane_of(x, block * cols + i, sizeof(type)) & magnitude_mask); \
                            most = code > most ? code : most;                                                \
                        }                                                                                    \
                        largest[block] = greater(largest[block], most);                                      \
                    })

LARGEST_LOOP(raise_largest16, int16_t, INT16_MAX);
LARGEST_LOOP(raise_largest32, int32_t, INT32_MAX);

/* The divider would also flush a subnormal result, but every target makes a zero of it anyway. */
INLINED uint32_t scaled(int32_t source, int32_t least_numerator, uint32_t code, double factor)
{
    uint32_t x = widened(source, code);
    if (source != ASIM_FLOAT16) x &= ~kept_if(magnitude_of(x) < least_numerator, INT32_MAX);
    return as_code((float)((double)as_float(x) * factor));
}

#define SCALING_LOOP(name, source)                                                                   \
    FOR_EACH_KERNEL(name,                                                                            \
                    (int32_t least_numerator, int64_t blocks, int64_t cols, const void *RESTRICT x,  \
                     const double *RESTRICT factors, uint32_t *RESTRICT y),                          \
                    for (int64_t block = 0; block < blocks; block++) FOR_EACH_LANE(i, cols) {        \
                        uint32_t code = lane_of(x, block * cols + i, wide_float_bytes(source));      \
                        y[block * cols + i] = scaled(source, least_numerator, code, factors[block]); \
                    })

SCALING_LOOP(scale_float16, ASIM_FLOAT16);
SCALING_LOOP(scale_bfloat16, ASIM_BFLOAT16);
SCALING_LOOP(scale_float32, ASIM_FLOAT32);

static asim_dividing_loop *const dividing_loops[] = {NULL, X86_ONLY(asim_divide_avx2, asim_divide_avx512)};

static void multiply(const block_plan *plan, int64_t blocks, const void *x, const double *factors, uint32_t *y)
{
    int32_t source = plan->source;
    (source == ASIM_FLOAT16 ? scale_float16 : source == ASIM_BFLOAT16 ? scale_bfloat16 : scale_float32)[plan->kernel](
        plan->least_numerator, blocks, plan->padded_cols, x, factors, y);
}

/* Through a volatile, or -ffast-math could drop the rounding, or fold it into the next operation. */
static int32_t nearest_float32(double value)
{
    volatile uint32_t code = as_code((float)value);
    return as_signed(code);
}

static double value_of(int32_t code) { return (double)as_float((uint32_t)code); }
static bool is_nan_code(int32_t code) { return magnitude_of((uint32_t)code) > INFINITE_MAGNITUDE; }

/* Each returns the block's scale, and stores what its elements are multiplied by. */
static int32_t scale_by_division(const block_plan *plan, int32_t amax, double *factor)
{
    int32_t scale = amax < plan->least_amax ? 0 : nearest_float32(value_of(amax) * plan->full_scale_reciprocal);
    if (amax < INFINITE_MAGNITUDE && (is_nan_code(plan->cap) || plan->cap < scale)) scale = plan->cap;
    *factor = 1 / value_of(scale);
    return scale;
}

static int32_t scale_by_reciprocal(const block_plan *plan, int32_t amax, double *factor)
{
    int32_t scale = nearest_float32(value_of(amax) * plan->full_scale_reciprocal);
    int32_t multiplier = nearest_float32(value_of(nearest_float32(1 / value_of(amax))) * plan->full_scale);
    if (in_range(plan->min_scale, 1, INFINITE_MAGNITUDE) && !is_nan_code(amax)) {
        scale = lesser(scale, plan->cap);
        multiplier = greater(multiplier, plan->min_scale);
    }
    *factor = value_of(multiplier);
    return scale;
}

OUTLINED void work_out_scales(const block_plan *plan, int64_t blocks, const int32_t *largest, double *factors,
                              void *scales)
{
    for (int64_t block = 0; block < blocks; block++) {
        int32_t amax = (int32_t)widened(plan->source, (uint32_t)largest[block]);
        int32_t scale = plan->divides ? scale_by_division(plan, amax, factors + block)
                                      : scale_by_reciprocal(plan, amax, factors + block);
        store_code(scales, block, 4, is_nan_code(scale) ? (uint32_t)ALL_ONES_NAN : (uint32_t)scale);
    }
}

/* Rows of `width` elements, `stride` apart. Zeros complete the last block, since they raise no maximum. */
static void quantize_tile(const block_plan *plan, int64_t blocks, int64_t rows, int64_t width, int64_t stride,
                          const void *x, void *y, void *scales)
{
    int64_t cols = plan->padded_cols, padded = blocks * cols;
    int32_t kernel = plan->kernel, largest[TILE_GROUPS] = {0};
    int bytes = plan->x_bytes;
    uint32_t spare[TILE];
    LINE_ALIGNED uint32_t quotients[TILE];
    double factors[TILE_GROUPS];

    for (int64_t at = 0; at < rows * stride; at += stride) {
        const void *row = zero_padded(input_at(x, at, bytes), width, padded, bytes, spare);
        (bytes == 2 ? raise_largest16 : raise_largest32)[kernel](blocks, cols, row, largest);
    }
    work_out_scales(plan, blocks, largest, factors, scales);
    for (int64_t at = 0; at < rows * stride; at += stride) {
        const void *row = zero_padded(input_at(x, at, bytes), width, padded, bytes, spare);
        if (plan->divide) plan->divide(plan->source, blocks, cols, row, scales, quotients);
        else multiply(plan, blocks, row, factors, quotients);
        asim_narrow(&plan->narrowing, width, quotients, output_at(y, at, 1));
    }
}

/* One row of blocks. Returns where the next one's scales go. */
static void *quantize_strip(const block_plan *plan, int64_t rows, int64_t n, const void *x, void *y, void *scales)
{
    int64_t tile_blocks = plan->cols == plan->padded_cols ? TILE / plan->cols : 1, tile_cols = tile_blocks * plan->cols;
    for (int64_t at = 0; at < n; at += tile_cols) {
        int64_t width = min_of(tile_cols, n - at);
        int64_t blocks = width == tile_cols ? tile_blocks : ceil_divide(width, plan->cols);
        quantize_tile(plan, blocks, rows, width, n, input_at(x, at, plan->x_bytes), output_at(y, at, 1), scales);
        scales = output_at(scales, blocks, 4);
    }
    return scales;
}

OUTLINED void plan_arithmetic(const asim_block_quant_config *config, block_plan *plan)
{
    plan->full_scale = config->full_scale;
    /* Volatile, or -ffast-math could turn a product by it back into a division. */
    volatile double reciprocal = 1 / plan->full_scale;
    plan->full_scale_reciprocal = plan->divides ? reciprocal : value_of(nearest_float32(reciprocal));
    plan->least_amax = nearest_float32(plan->full_scale * value_of(power_of_two(FLOAT32_MIN_EXPONENT)));
    plan->least_numerator = plan->divides ? power_of_two(FLOAT32_MIN_EXPONENT) : 0;
}

bool asim_fast_block_quant(int32_t kernel, const asim_chip *chip, const asim_block_quant_config *config,
                           const asim_encoding *encoding, uint32_t cap, int64_t batch, int64_t m, int64_t n,
                           const void *x, void *y, void *scale)
{
    int64_t rows = config->block_rows, cols = min_of(config->block_cols, n);
    if (!HAS_HOST_FLOATS || cols > TILE || !batch || !m || !n) return false;
    const asim_readings *readings = &chip->readings;
    bool divides = chip->block_quant_method == ASIM_BLOCK_QUANT_METHOD_DIVIDE;
    if (readings->divider || readings->scale_nan_code) return false;
    if (divides && (readings->divider_flush_sign || readings->divider_flush_test)) return false;
    if (rows == 1 && n % cols == 0) { /* the blocks follow one another, as in one long row */
        n *= batch * m;
        batch = m = 1;
    }
    block_plan plan;
    plan.kernel = kernel;
    plan.source = config->source;
    plan.x_bytes = wide_float_bytes(config->source);
    plan.cols = cols;
    plan.padded_cols = padded_count(cols);
    plan.narrowing = asim_narrowing_for(kernel, readings, encoding);
    plan.divides = divides;
    plan.divide = plan.divides ? dividing_loops[kernel] : NULL;
    plan.cap = as_signed(cap);
    plan.min_scale = as_signed(config->min_scale);

    host_float_state callers = borrow_host_floats();
    plan_arithmetic(config, &plan);
    for (int64_t matrix = 0; matrix < batch; matrix++)
        for (int64_t i = 0; i < m; i += rows) {
            int64_t at = (matrix * m + i) * n;
            const void *strip = input_at(x, at, plan.x_bytes);
            scale = quantize_strip(&plan, min_of(rows, m - i), n, strip, output_at(y, at, 1), scale);
        }
    return_host_floats(callers);
    return true;
}
