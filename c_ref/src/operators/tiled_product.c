#include "tiled_product.h"

#include <stdlib.h>

#include "../units/vector_alu.h"
#include "layer_sizes.h"

/* The rows are packed again for each tile, so tiles are wide. A copied operand stays within COPY_BYTES if k allows. */
enum { MOST_ROWS = 256, MOST_COLUMNS = 1024, LEAST_LINES = 32, COPY_BYTES = 8 << 20 };
/* Transposing goes by squares that stay in the first cache. */
enum { SQUARE = MX_BLOCK };

static asim_status check_factor(asim_factor *factor, int64_t k, bool is_scaled)
{
    int64_t rows = factor->is_along_k ? factor->lines : k, length = factor->is_along_k ? k : factor->lines;
    if (factor->pitch == 0) factor->pitch = length;
    if (length < 0 || factor->pitch < length || size_product(rows, factor->pitch) < 0) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_buffer(factor->codes, rows * length, 1));
    return is_scaled ? check_buffer(factor->mx_scales, mx_scale_count(factor->lines, k), 1) : ASIM_OK;
}

asim_status asim_check_tiled_product(asim_tiled_product *product, int64_t first, int64_t count)
{
    RETURN_IF_FAILED(check_kernel(product->kernel));
    /* So that the copies of both operands can be addressed, when they are as narrow as can be. */
    if (size_product(product->k, 8 * LEAST_LINES) < 0) return ASIM_BAD_SIZE;
    RETURN_IF_FAILED(check_factor(&product->a, product->k, product->adder.is_scaled));
    RETURN_IF_FAILED(check_factor(&product->b, product->k, product->adder.is_scaled));
    int64_t n = product->b.lines;
    return in_range(first, 0, n) && in_range(count, 0, n - first) ? ASIM_OK : ASIM_BAD_SIZE;
}

/* ---- Copies of the operands, where the Cube cannot read them in place ---- */

/* Some lines of an operand, over the whole depth. Each pair of strides is from line to line, then along k. */
typedef struct {
    const asim_factor *factor;
    int64_t first, count, k, depth;
    int64_t from_line, from_k, to_line, to_k;
    uint8_t *copy;
} copy_job;

static uint8_t mx_scale_at(const asim_factor *factor, int64_t k, int64_t line, int64_t block)
{
    int64_t pair = factor->is_along_k ? line * ceil_divide(k, MX_PAIR) + block / 2 : block / 2 * factor->lines + line;
    return (uint8_t)load_code(factor->mx_scales, 2 * pair + block % 2, 1);
}

static void copy_square(copy_job job, int64_t first_line, int64_t first_k)
{
    int64_t end_line = min_of(first_line + SQUARE, job.count), end_k = min_of(first_k + SQUARE, job.k);
    for (int64_t line = first_line; line < end_line; line++) {
        const uint8_t *codes = (const uint8_t *)job.factor->codes + (job.first + line) * job.from_line;
        int64_t to = line * job.to_line;
        if (!job.factor->mx_scales) {
            for (int64_t k = first_k; k < end_k; k++) job.copy[to + k * job.to_k] = codes[k * job.from_k];
            continue;
        }
        uint64_t scale = (uint64_t)mx_scale_at(job.factor, job.k, job.first + line, first_k / MX_BLOCK) << 8;
        for (int64_t k = first_k; k < first_k + SQUARE; k++)
            store_code(job.copy, to + k * job.to_k, 2, k < end_k ? scale | codes[k * job.from_k] : scale);
    }
}

static bool needs_copy(const asim_factor *factor, bool is_left) { return factor->mx_scales || factor->is_along_k != is_left; }

/* The lines as a matrix for the Cube, which wants (lines, depth) on the left and (depth, lines) on the right. */
static const void *lines_of(const asim_factor *factor, bool is_left, int64_t first, int64_t count, int64_t k,
                            int64_t depth, uint8_t *copy, int64_t *pitch)
{
    int64_t from_line = factor->is_along_k ? factor->pitch : 1, from_k = factor->is_along_k ? 1 : factor->pitch;
    *pitch = factor->pitch;
    if (!needs_copy(factor, is_left)) return input_at(factor->codes, first * from_line, 1);

    *pitch = (is_left ? depth : count) + LINE_BYTES; /* or the rows would compete for the same sets of the cache */
    copy_job job = {factor, first, count, k, depth, from_line, from_k, is_left ? *pitch : 1, is_left ? 1 : *pitch, copy};
    for (int64_t line = 0; line < count; line += SQUARE)
        for (int64_t at = 0; at < depth; at += SQUARE) copy_square(job, line, at);
    return copy;
}

/* ---- Tiles ---- */

typedef struct {
    int64_t rows, columns, depth;
    uint8_t *a, *b;
    uint32_t *sums, *spare;
} tile_memory;

static void reserve_tile(const asim_tiled_product *product, tile_memory *memory, asim_arena *arena)
{
    int64_t rows = memory->rows, columns = memory->columns, depth = memory->depth;
    int bytes = operand_bytes(&product->adder);
    memory->a = (uint8_t *)asim_reserve(arena, needs_copy(&product->a, true) * rows * (depth + LINE_BYTES) * bytes);
    memory->b = (uint8_t *)asim_reserve(arena, needs_copy(&product->b, false) * depth * (columns + LINE_BYTES) * bytes);
    memory->sums = (uint32_t *)asim_reserve(arena, rows * columns * 4);
    memory->spare = (uint32_t *)asim_reserve(arena, rows * columns * 4);
}

asim_status asim_for_each_tile(const asim_tiled_product *product, int64_t first, int64_t count, asim_tile_step *step,
                               const void *context)
{
    int64_t m = product->a.lines, k = product->k, depth = product->adder.is_scaled ? rounded_up(k, MX_PAIR) : k;
    if (m == 0 || count == 0) return ASIM_OK;
    int bytes = operand_bytes(&product->adder);
    int64_t most_lines = max_of(COPY_BYTES / (depth * bytes) / LEAST_LINES, 1) * LEAST_LINES;
    tile_memory memory = {even_share(m, min_of(most_lines, MOST_ROWS)), min_of(count, min_of(most_lines, MOST_COLUMNS)),
                          depth, NULL, NULL, NULL, NULL};
    asim_arena arena = {NULL, 0};
    reserve_tile(product, &memory, &arena);
    if (!asim_allocate(&arena)) return ASIM_OUT_OF_MEMORY;
    reserve_tile(product, &memory, &arena);

    asim_status status = ASIM_OK;
    asim_tile tile = {product, {0, 0, 0, 0}, {NULL, NULL, NULL, depth, 0, 0, 0, bytes}, memory.sums, memory.spare};
    asim_region *at = &tile.region;
    asim_matrices *operands = &tile.operands;
    for (at->column = first; at->column < first + count && status == ASIM_OK; at->column += at->columns) {
        operands->c_pitch = at->columns = min_of(memory.columns, first + count - at->column);
        operands->b = lines_of(&product->b, false, at->column, at->columns, k, depth, memory.b, &operands->b_pitch);
        for (at->row = 0; at->row < m && status == ASIM_OK; at->row += at->rows) {
            at->rows = min_of(memory.rows, m - at->row);
            if (!operands->a || at->rows < m)
                operands->a = lines_of(&product->a, true, at->row, at->rows, k, depth, memory.a, &operands->a_pitch);
            status = step(context, &tile);
        }
    }
    free(arena.memory);
    return status;
}

/* ---- Their sums ---- */

static uint32_t float32_sum(const asim_adder *adder, uint64_t a, uint64_t b)
{
    return asim_sum_code(adder, asim_sum_of(float32_value(a), float32_value(b)));
}

asim_status asim_sum_stretch(const asim_tile *tile, int64_t first, int64_t end, const void *bias, uint32_t *sums)
{
    const asim_tiled_product *product = tile->product;
    asim_region whole = {0, tile->region.rows, 0, tile->region.columns};
    asim_matrices stretch = tile->operands;
    stretch.a = input_at(stretch.a, first, stretch.bytes);
    stretch.b = input_at(stretch.b, first * stretch.b_pitch, stretch.bytes);
    stretch.c = sums;
    stretch.k = end - first;
    asim_adder adder = product->adder;
    if (!bias || !adder.is_scaled || adder.profile->later.mx_bias == ASIM_MX_BIAS_FIRST)
        return asim_multiply_matrices(product->kernel, &adder, &stretch, whole, bias, 0);

    adder.saturates = false;
    RETURN_IF_FAILED(asim_multiply_matrices(product->kernel, &adder, &stretch, whole, NULL, 0));
    for (int64_t i = 0; i < whole.rows * whole.columns; i++)
        sums[i] = float32_sum(&product->adder, sums[i], load_code(bias, i % whole.columns, 4));
    return ASIM_OK;
}

asim_status asim_sum_tile(const asim_tile *tile)
{
    const asim_tiled_product *product = tile->product;
    const void *bias = product->bias ? input_at(product->bias, tile->region.column, 4) : NULL;
    int64_t depth = tile->operands.k, half = MX_PAIR * ceil_divide(product->k, 2 * MX_PAIR);
    bool splits = product->may_split && product->adder.profile->later.split_k == ASIM_SPLIT_K_HALVES;
    if (!splits || half >= product->k) return asim_sum_stretch(tile, 0, depth, bias, tile->sums);

    RETURN_IF_FAILED(asim_sum_stretch(tile, 0, half, bias, tile->sums));
    RETURN_IF_FAILED(asim_sum_stretch(tile, half, depth, NULL, tile->spare));
    asim_adder vector_unit = product->adder;
    vector_unit.saturates = false;
    for (int64_t i = 0; i < tile->region.rows * tile->region.columns; i++)
        tile->sums[i] = float32_sum(&vector_unit, tile->sums[i], tile->spare[i]);
    return ASIM_OK;
}
