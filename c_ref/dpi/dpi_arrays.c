/* The functions of ascend_sim_pkg.sv on arrays. Each states the length that the library will read or write of every
 * array, in the order that the package sends them. */
#include "shim.h"

/* Any 4-byte and any 8-byte type would do: only the width matters to a buffer. */
enum { ACCUMULATOR = ASIM_INT32, WORD = ASIM_INT64 };

DPI_EXPORT void asim_dpi_cast(asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_cast_config, config, config_words);
    int64_t count = asim_dpi_next_count(call);
    const void *x = asim_dpi_input(call, "x", config.source, count);
    void *y = asim_dpi_output(call, config.target, count);
    if (asim_dpi_is_sound(call)) asim_dpi_record(call, asim_cast(&chip, &config, count, x, y));
}

DPI_EXPORT void asim_dpi_trans_quant_param_v2(asim_dpi_call *call, int32_t round_mode)
{
    int64_t count = asim_dpi_next_count(call);
    const void *scale = asim_dpi_input(call, "scale", ASIM_FLOAT32, count);
    const void *offset = asim_dpi_optional_input(call, "offset", ASIM_FLOAT32, count);
    void *words = asim_dpi_output(call, WORD, count);
    if (asim_dpi_is_sound(call))
        asim_dpi_record(call, asim_trans_quant_param_v2(round_mode, count, scale, offset, words));
}

DPI_EXPORT void asim_dpi_dot(asim_dpi_call *call, const uint32_t *chip_words, int32_t a_dtype, int32_t b_dtype,
                             uint32_t bias)
{
    asim_chip chip = chip_from(chip_words);
    int64_t k = asim_dpi_next_count(call);
    const void *a = asim_dpi_input(call, "a", a_dtype, k);
    const void *b = asim_dpi_input(call, "b", b_dtype, k);
    uint32_t *c = (uint32_t *)asim_dpi_output(call, ACCUMULATOR, 1);
    if (asim_dpi_is_sound(call)) asim_dpi_record(call, asim_dot(&chip, a_dtype, b_dtype, k, a, b, bias, c));
}

DPI_EXPORT void asim_dpi_mmad(asim_dpi_call *call, const uint32_t *chip_words, int32_t a_dtype, int32_t b_dtype,
                              int32_t m, int32_t k, int32_t n)
{
    asim_chip chip = chip_from(chip_words);
    const void *a = asim_dpi_input(call, "a", a_dtype, size_product(m, k));
    const void *b = asim_dpi_input(call, "b", b_dtype, size_product(k, n));
    const void *bias = asim_dpi_optional_input(call, "bias", ACCUMULATOR, n);
    void *c = asim_dpi_output(call, ACCUMULATOR, size_product(m, n));
    if (asim_dpi_is_sound(call)) asim_dpi_record(call, asim_mmad(&chip, a_dtype, b_dtype, m, k, n, a, b, bias, c));
}

DPI_EXPORT void asim_dpi_fixpipe(asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words,
                                 int32_t m, int32_t n)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_fixpipe_config, config, config_words);
    const void *acc = asim_dpi_input(call, "acc", config.source, size_product(m, n));
    int64_t word_count = !config.scaled ? 0 : asim_dpi_next_count(call) == 1 ? 1 : n;
    const void *words = asim_dpi_input(call, "words", WORD, word_count);
    void *y = asim_dpi_output(call, config.target, size_product(m, n));
    if (asim_dpi_is_sound(call)) asim_dpi_record(call, asim_fixpipe(&chip, &config, m, n, acc, word_count, words, y));
}

/* Like size_product, these give -1 for sizes that make no sense. */
static int64_t volume(int64_t a, int64_t b, int64_t c) { return size_product(size_product(a, b), c); }
static int64_t parts(int64_t size, int64_t step) { return size < 0 || step < 1 ? -1 : ceil_divide(size, step); }

DPI_EXPORT void asim_dpi_dynamic_block_quant(asim_dpi_call *call, const uint32_t *chip_words,
                                             const uint32_t *config_words, int32_t batch, int32_t m, int32_t n)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_block_quant_config, config, config_words);
    int64_t blocks = volume(batch, parts(m, config.block_rows), parts(n, config.block_cols));
    const void *x = asim_dpi_input(call, "x", config.source, volume(batch, m, n));
    void *y = asim_dpi_output(call, config.target, volume(batch, m, n));
    void *scale = asim_dpi_output(call, ASIM_FLOAT32, blocks);
    if (asim_dpi_is_sound(call))
        asim_dpi_record(call, asim_dynamic_block_quant(&chip, &config, batch, m, n, x, y, scale));
}

typedef struct {
    const void *x, *filter, *bias;
    void *y;
} conv_buffers;

static conv_buffers take_conv_buffers(asim_dpi_call *call, const asim_conv3d_config *config, int32_t target)
{
    const int32_t *input = config->input_size, *kernel = config->kernel_size;
    int64_t output[3] = {0, 0, 0};
    asim_dpi_record(call, asim_conv3d_output_size(config, output));
    int64_t group_inputs = parts(config->in_channels, config->groups);
    int64_t x_count = volume(config->batch, config->in_channels, volume(input[0], input[1], input[2]));
    int64_t filter_count = volume(config->out_channels, group_inputs, volume(kernel[0], kernel[1], kernel[2]));
    int64_t y_count = volume(config->batch, config->out_channels, volume(output[0], output[1], output[2]));

    conv_buffers buffers;
    buffers.x = asim_dpi_input(call, "x", config->operand, x_count);
    buffers.filter = asim_dpi_input(call, "filter", config->operand, filter_count);
    buffers.bias = asim_dpi_optional_input(call, "bias", ACCUMULATOR, config->out_channels);
    buffers.y = asim_dpi_output(call, target, y_count);
    return buffers;
}

DPI_EXPORT void asim_dpi_conv3d_accumulate(asim_dpi_call *call, const uint32_t *chip_words,
                                           const uint32_t *config_words)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_conv3d_config, config, config_words);
    conv_buffers b = take_conv_buffers(call, &config, ACCUMULATOR);
    if (!asim_dpi_is_sound(call)) return;
    asim_dpi_record(call, asim_conv3d_accumulate(&chip, &config, 0, ASIM_ALL_POSITIONS, b.x, b.filter, b.bias, b.y));
}

DPI_EXPORT void asim_dpi_quant_conv3d(asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words,
                                      int32_t target)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_conv3d_config, config, config_words);
    conv_buffers b = take_conv_buffers(call, &config, target);
    const void *words = asim_dpi_input(call, "words", WORD, config.out_channels);
    if (!asim_dpi_is_sound(call)) return;
    asim_dpi_record(
        call, asim_quant_conv3d(&chip, &config, target, 0, ASIM_ALL_POSITIONS, b.x, b.filter, words, b.bias, b.y));
}

DPI_EXPORT void asim_dpi_shlo(asim_dpi_call *call, const uint32_t *config_words, int32_t quantize, uint32_t zero_point,
                              uint32_t scale)
{
    UNPACK(asim_shlo_config, config, config_words);
    int64_t count = asim_dpi_next_count(call), undefined_at = 0;
    const void *x = asim_dpi_input(call, "x", quantize ? config.expressed : config.storage, count);
    void *y = asim_dpi_output(call, quantize ? config.storage : config.expressed, count);
    if (!asim_dpi_is_sound(call)) return;
    asim_status status =
        (quantize ? asim_shlo_quantize : asim_shlo_dequantize)(&config, count, x, zero_point, scale, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}

DPI_EXPORT void asim_dpi_ngraph(asim_dpi_call *call, const uint32_t *config_words, int32_t quantize, uint64_t axes)
{
    UNPACK(asim_ngraph_config, config, config_words);
    int64_t rank = asim_dpi_next_count(call), count = 1, parameters = 1, undefined_at = 0;
    const int64_t *shape = (const int64_t *)asim_dpi_input(call, "shape", ASIM_INT64, rank <= 64 ? rank : -1);
    for (int axis = 0; shape && axis < rank; axis++) {
        count = size_product(count, shape[axis]);
        if (axes >> axis & 1) parameters = size_product(parameters, shape[axis]);
    }
    const void *x = asim_dpi_input(call, "x", quantize ? config.real : config.quantized, count);
    const void *scale = asim_dpi_input(call, "scale", config.real, parameters);
    const void *zero_point = asim_dpi_input(call, "zero_point", config.quantized, parameters);
    void *y = asim_dpi_output(call, quantize ? config.quantized : config.real, count);
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = (quantize ? asim_ngraph_quantize : asim_ngraph_dequantize)(
        &config, (int32_t)rank, shape, axes, x, scale, zero_point, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}
