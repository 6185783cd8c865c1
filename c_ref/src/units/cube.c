#include "cube.h"

#include <stdlib.h>

#include "../arguments.h"

/* Each operand that is fetched and decoded serves this many outputs. */
enum { TILE = 32 };

typedef struct {
    const asim_format *format;
    asim_operand table[256]; /* for formats of one byte */
} operand_decoder;

struct asim_cube {
    asim_adder adder;
    operand_decoder a, b;
    asim_lanes row, columns[TILE];
    asim_accumulator sums[TILE][TILE];
};

static void prepare_decoder(operand_decoder *decoder, const asim_adder *adder, const asim_format *format)
{
    decoder->format = format;
    if (bytes_of(decoder->format) > 1) return;
    for (unsigned code = 0; code < 256; code++)
        decoder->table[code] = asim_decode_operand(adder, decoder->format, code);
}

asim_cube *asim_new_cube(const asim_adder *adder)
{
    asim_cube *cube = (asim_cube *)malloc(sizeof *cube);
    if (!cube) return NULL;
    cube->adder = *adder;
    prepare_decoder(&cube->a, adder, adder->a_format);
    if (adder->b_format == adder->a_format) cube->b = cube->a;
    else prepare_decoder(&cube->b, adder, adder->b_format);
    return cube;
}

static void decode_lanes(const asim_adder *adder, const operand_decoder *decoder, const uint32_t *codes, int count,
                         asim_lanes *lanes)
{
    if (adder->is_integer) {
        for (int k = 0; k < count; k++) lanes->whole[k] = (int16_t)decoder->table[codes[k]].significand;
        return;
    }
    bool has_table = bytes_of(decoder->format) == 1;
    for (int k = 0; k < count; k++) {
        asim_operand operand =
            has_table ? decoder->table[codes[k] & 0xFF] : asim_decode_operand(adder, decoder->format, codes[k]);
        if (adder->is_scaled) operand = scaled_operand(operand, codes[k] >> 8);
        lanes->significand[k] = operand.significand;
        lanes->exponent[k] = operand.exponent;
        lanes->negative[k] = operand.negative;
    }
}

typedef struct {
    int64_t row, column;
    int rows, columns;
} tile_extent;

static void add_stretch(asim_cube *cube, const asim_product *product, const tile_extent *tile, int64_t first, int count)
{
    uint32_t codes[MAX_LANES];
    for (int j = 0; j < tile->columns; j++) {
        product->fetch_column(product->context, tile->column + j, first, count, codes);
        decode_lanes(&cube->adder, &cube->b, codes, count, &cube->columns[j]);
    }
    for (int i = 0; i < tile->rows; i++) {
        product->fetch_row(product->context, tile->row + i, first, count, codes);
        decode_lanes(&cube->adder, &cube->a, codes, count, &cube->row);
        for (int j = 0; j < tile->columns; j++)
            asim_add_products(&cube->adder, &cube->sums[i][j], &cube->row, &cube->columns[j], count);
    }
}

static uint32_t bias_of(const asim_product *product, int64_t row, int64_t column)
{
    return product->bias ? (uint32_t)load_code(product->bias, row * product->bias_pitch + column, 4) : 0;
}

static void run_tile(asim_cube *cube, const asim_product *product, const tile_extent *tile)
{
    for (int i = 0; i < tile->rows; i++)
        for (int j = 0; j < tile->columns; j++)
            asim_start_sum(&cube->adder, &cube->sums[i][j], bias_of(product, tile->row + i, tile->column + j));

    int stretch = MAX_LANES - MAX_LANES % cube->adder.design.block;
    for (int64_t k = 0; k < product->depth; k += stretch)
        add_stretch(cube, product, tile, k, (int)min_of(stretch, product->depth - k));

    for (int j = 0; j < tile->columns; j++)
        for (int i = 0; i < tile->rows; i++) {
            /* With no depth the instruction does not run, so even a NaN bias keeps its bits. */
            uint32_t acc = product->depth ? asim_finish_sum(&cube->adder, &cube->sums[i][j])
                                          : bias_of(product, tile->row + i, tile->column + j);
            product->store(product->context, tile->row + i, tile->column + j, acc);
        }
}

void asim_run_cube(asim_cube *cube, const asim_product *product)
{
    for (int64_t column = product->first_column; column < product->end_column; column += TILE)
        for (int64_t row = product->first_row; row < product->end_row; row += TILE) {
            tile_extent tile = {row, column, (int)min_of(TILE, product->end_row - row),
                                (int)min_of(TILE, product->end_column - column)};
            run_tile(cube, product, &tile);
        }
}
