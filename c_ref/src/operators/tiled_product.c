#include "tiled_product.h"

#include <stdlib.h>

#include "../kernels/cube_square.h"
#include "../units/vector_alu.h"
#include "layer_sizes.h"

/* A copied operand stays within COPY_BYTES if k allows. Integer sums are so quick that their tile must stay in the
 * second cache. Float sums that go stretch by stretch pack their rows again for each tile, so their tiles are wide. */
enum { MOST_ROWS = 256, MOST_COLUMNS = 1536, LEAST_LINES = 32, COPY_BYTES = 8 << 20, MOST_INTEGER_SUMS = 3 << 15 };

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

static uint8_t mx_scale_at(const asim_factor *factor, int64_t k, int64_t line, int64_t block)
{
    int64_t pair = factor->is_along_k ? line * ceil_divide(k, MX_PAIR) + block / 2 : block / 2 * factor->lines + line;
    return (uint8_t)load_code(factor->mx_scales, 2 * pair + block % 2, 1);
}

/* The scales of each row of a square's copy. A square's side is one pair of blocks. */
typedef struct {
    uint8_t bytes[SQUARE][SQUARE];
    const uint8_t *rows[SQUARE];
} square_scales;

static void gather_scales(const asim_factor *factor, bool is_left, int64_t k, int64_t first, int lines, int64_t block,
                          square_scales *scales)
{
    for (int i = 0; i < SQUARE; i++) {
        scales->rows[i] = scales->bytes[is_left ? i : i / MX_BLOCK];
        for (int half = 0; half < 2; half++) {
            uint8_t scale = i < lines ? mx_scale_at(factor, k, first + i, block + half) : 0;
            if (is_left) memset(scales->bytes[i] + half * MX_BLOCK, scale, MX_BLOCK);
            else scales->bytes[half][i] = scale;
        }
    }
}

static bool needs_copy(const asim_tiled_product *product, bool is_left)
{
    if (product->adder.is_scaled) return true;
    if (is_left) return !product->a.is_along_k;
    return product->b.is_along_k && !asim_packs_along_k(product->kernel, &product->adder);
}

/* Whole squares, and an odd number of them, or the rows would compete for the same sets of the cache. */
static int64_t copy_pitch(int64_t length) { return rounded_up(length, SQUARE) | SQUARE; }

/* The lines as a matrix for the Cube, which wants (lines, depth) on the left and (depth, lines) on the right. */
static const void *lines_of(const asim_tiled_product *product, bool is_left, int64_t first, int64_t count,
                            int64_t depth, uint8_t *copy, int64_t *pitch)
{
    const asim_factor *factor = is_left ? &product->a : &product->b;
    int64_t from_line = factor->is_along_k ? factor->pitch : 1, from_k = factor->is_along_k ? 1 : factor->pitch;
    const uint8_t *codes = (const uint8_t *)factor->codes + first * from_line;
    *pitch = factor->pitch;
    if (!needs_copy(product, is_left)) return codes;

    *pitch = copy_pitch(is_left ? depth : count);
    square_scales scales;
    for (int64_t line = 0; line < count; line += SQUARE)
        for (int64_t at = 0; at < depth; at += SQUARE) {
            int lines = (int)min_of(SQUARE, count - line), length = (int)min_of(SQUARE, product->k - at);
            int64_t to = is_left ? line * *pitch + at : at * *pitch + line;
            asim_square square = {codes + line * from_line + at * from_k,
                                  factor->pitch,
                                  factor->is_along_k ? lines : length,
                                  factor->is_along_k ? length : lines,
                                  factor->is_along_k != is_left,
                                  factor->mx_scales ? scales.rows : NULL,
                                  copy + to * operand_bytes(&product->adder),
                                  *pitch,
                                  is_left ? lines : (int)min_of(SQUARE, depth - at)};
            if (square.scales) gather_scales(factor, is_left, product->k, first + line, lines, at / MX_BLOCK, &scales);
            asim_copy_square(product->kernel, &square);
        }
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
    memory->a = (uint8_t *)asim_reserve(arena, needs_copy(product, true) * rows * copy_pitch(depth) * bytes);
    memory->b = (uint8_t *)asim_reserve(arena, needs_copy(product, false) * depth * copy_pitch(columns) * bytes);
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
    int64_t rows = even_share(m, min_of(most_lines, MOST_ROWS)), columns = min_of(most_lines, MOST_COLUMNS);
    while (product->adder.is_integer && rows * columns > MOST_INTEGER_SUMS)
        columns = rounded_up(columns / 2, LEAST_LINES);
    tile_memory memory = {rows, min_of(count, columns), depth, NULL, NULL, NULL, NULL};
    asim_arena arena = {NULL, 0, 0};
    reserve_tile(product, &memory, &arena);
    if (!asim_allocate(&arena)) return ASIM_OUT_OF_MEMORY;
    reserve_tile(product, &memory, &arena);

    asim_status status = ASIM_OK;
    asim_kept_rows kept = {{NULL, 0, 0}, NULL, 0, 0};
    bool b_is_along_k = product->b.is_along_k && !needs_copy(product, false);
    asim_matrices whole = {NULL, NULL, NULL, depth, 0, 0, 0, bytes, b_is_along_k, &kept};
    asim_tile tile = {product, {0, 0, 0, 0}, whole, memory.sums, memory.spare};
    asim_region *at = &tile.region;
    asim_matrices *operands = &tile.operands;
    for (at->row = 0; at->row < m && status == ASIM_OK; at->row += at->rows) {
        at->rows = min_of(memory.rows, m - at->row);
        operands->a = lines_of(product, true, at->row, at->rows, depth, memory.a, &operands->a_pitch);
        kept.a = NULL;
        for (at->column = first; at->column < first + count && status == ASIM_OK; at->column += at->columns) {
            operands->c_pitch = at->columns = min_of(memory.columns, first + count - at->column);
            operands->b = lines_of(product, false, at->column, at->columns, depth, memory.b, &operands->b_pitch);
            status = step(context, &tile);
        }
    }
    free(kept.arena.memory);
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
    stretch.b = b_at(&stretch, first, 0);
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
