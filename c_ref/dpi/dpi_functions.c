/* Written by glue.py from ascend_sim.h. Do not edit it: run `make glue`. */
#include "shim.h"

DPI_EXPORT asim_status asim_dpi_builtin_chip(int32_t which, uint32_t *chip_words)
{
    asim_chip chip[1];
    asim_status status = asim_builtin_chip(which, chip);
    if (status == ASIM_OK) reverse_fields(chip_words, chip, sizeof chip);
    return status;
}

DPI_EXPORT asim_status asim_dpi_builtin_profile(int32_t which, uint32_t *profile_words)
{
    asim_profile profile[1];
    asim_status status = asim_builtin_profile(which, profile);
    if (status == ASIM_OK) reverse_fields(profile_words, profile, sizeof profile);
    return status;
}

DPI_EXPORT asim_status asim_dpi_cast_one(
    const uint32_t *chip_words, const uint32_t *config_words, uint64_t x, uint64_t *y)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_cast_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_cast_one(chip, config, x, y);
    return status;
}

DPI_EXPORT void asim_dpi_cast(asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_cast_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_cast(chip, config, count, x, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_cast_one_with(
    const uint32_t *profile_words, const uint32_t *config_words, uint64_t x, uint64_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_cast_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_cast_one_with(profile, config, x, y);
    return status;
}

DPI_EXPORT void asim_dpi_cast_with(asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_cast_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_cast_with(ASIM_KERNEL_PORTABLE, profile, config, count, x, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_cast_deq_one(
    const uint32_t *profile_words, int32_t saturate, uint32_t deq_scale, uint32_t x, uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_status status = asim_cast_deq_one(profile, saturate, deq_scale, x, y);
    return status;
}

DPI_EXPORT void asim_dpi_cast_deq(
    asim_dpi_call *call, const uint32_t *profile_words, int32_t saturate, uint32_t deq_scale)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, ASIM_INT32, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, ASIM_FLOAT16, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_cast_deq(profile, saturate, deq_scale, count, x, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_pack_word(int32_t round_mode, uint32_t scale, uint32_t offset, uint64_t *word)
{
    asim_status status = asim_pack_word(round_mode, scale, offset, word);
    return status;
}

DPI_EXPORT void asim_dpi_trans_quant_param_v2(asim_dpi_call *call, int32_t round_mode)
{
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t scale_shape[] = {count};
    const void *scale = asim_dpi_input(call, "scale", false, ASIM_FLOAT32, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {count};
    const void *offset = asim_dpi_input(call, "offset", true, ASIM_FLOAT32, ELEMENTS(offset_shape));
    const int64_t words_shape[] = {count};
    void *words = asim_dpi_output(call, WORD, ELEMENTS(words_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_trans_quant_param_v2(round_mode, count, scale, offset, words);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_mmad(
    asim_dpi_call *call, const uint32_t *chip_words, int32_t a_dtype, int32_t b_dtype, int32_t m, int32_t k, int32_t n)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    const int64_t a_shape[] = {m, k};
    const void *a = asim_dpi_input(call, "a", false, a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k, n};
    const void *b = asim_dpi_input(call, "b", false, b_dtype, ELEMENTS(b_shape));
    const int64_t bias_shape[] = {n};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t c_shape[] = {m, n};
    void *c = asim_dpi_output(call, SUM, ELEMENTS(c_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_mmad(chip, a_dtype, b_dtype, m, k, n, a, b, bias, c);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dot(
    asim_dpi_call *call, const uint32_t *chip_words, int32_t a_dtype, int32_t b_dtype, uint32_t bias, uint32_t *c)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    int64_t k = (int64_t)(asim_dpi_length(call, 0));
    const int64_t a_shape[] = {k};
    const void *a = asim_dpi_input(call, "a", false, a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k};
    const void *b = asim_dpi_input(call, "b", false, b_dtype, ELEMENTS(b_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dot(chip, a_dtype, b_dtype, k, a, b, bias, c);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_mmad_with(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t k, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mmad_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(n);
    const int64_t a_shape[] = {m, k};
    const void *a = asim_dpi_input(call, "a", false, config->a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k, n};
    const void *b = asim_dpi_input(call, "b", false, config->b_dtype, ELEMENTS(b_shape));
    const int64_t bias_shape[] = {config->full_bias ? m : 1, n};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t c_shape[] = {m, n};
    void *c = asim_dpi_output(call, SUM, ELEMENTS(c_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_mmad_with(ASIM_KERNEL_PORTABLE, profile, config, m, k, n, first, count, a, b, bias, c);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dot_with(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, uint32_t bias, uint32_t *c)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mmad_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t k = (int64_t)(asim_dpi_length(call, 0));
    const int64_t a_shape[] = {k};
    const void *a = asim_dpi_input(call, "a", false, config->a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k};
    const void *b = asim_dpi_input(call, "b", false, config->b_dtype, ELEMENTS(b_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dot_with(profile, config, k, a, b, bias, c);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_fixpipe_one(
    const uint32_t *chip_words, const uint32_t *config_words, uint32_t acc, uint64_t word, uint32_t *y)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_fixpipe_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_fixpipe_one(chip, config, acc, word, y);
    return status;
}

DPI_EXPORT void asim_dpi_fixpipe(
    asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_fixpipe_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t word_count = (int64_t)(!config->scaled ? 0 : asim_dpi_length(call, 1) == 1 ? 1 : n);
    const int64_t acc_shape[] = {m, n};
    const void *acc = asim_dpi_input(call, "acc", false, config->source, ELEMENTS(acc_shape));
    const int64_t words_shape[] = {word_count};
    const void *words = asim_dpi_input(call, "words", false, WORD, ELEMENTS(words_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_fixpipe(chip, config, m, n, acc, word_count, words, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_divide(
    const uint32_t *chip_words, uint32_t numerator, uint32_t divisor, uint32_t *quotient)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_status status = asim_divide(chip, numerator, divisor, quotient);
    return status;
}

DPI_EXPORT asim_status asim_dpi_block_quant_one(
    const uint32_t *chip_words, const uint32_t *config_words, uint32_t amax, uint32_t x, uint32_t *y, uint32_t *scale)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_block_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_block_quant_one(chip, config, amax, x, y, scale);
    return status;
}

DPI_EXPORT void asim_dpi_dynamic_block_quant(
    asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words, int32_t batch, int32_t m, int32_t n)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_block_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {batch, parts(m, config->block_rows), parts(n, config->block_cols)};
    void *scale = asim_dpi_output(call, ASIM_FLOAT32, ELEMENTS(scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_block_quant(chip, config, batch, m, n, x, y, scale);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_conv3d_output_size(
    const uint32_t *config_words, int64_t *depth, int64_t *height, int64_t *width)
{
    asim_conv3d_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t size[3];
    asim_status status = asim_conv3d_output_size(config, size);
    if (status == ASIM_OK) *depth = size[0];
    if (status == ASIM_OK) *height = size[1];
    if (status == ASIM_OK) *width = size[2];
    return status;
}

DPI_EXPORT void asim_dpi_conv3d_accumulate(
    asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_conv3d_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(ASIM_ALL_POSITIONS);
    const int64_t x_shape[] = {config->batch, config->in_channels, volume(config->input_size)};
    const void *x = asim_dpi_input(call, "x", false, config->operand, ELEMENTS(x_shape));
    const int64_t filter_shape[] = {
        config->out_channels, parts(config->in_channels, config->groups), volume(config->kernel_size)};
    const void *filter = asim_dpi_input(call, "filter", false, config->operand, ELEMENTS(filter_shape));
    const int64_t bias_shape[] = {config->out_channels};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t acc_shape[] = {config->batch, config->out_channels, output_volume(config)};
    void *acc = asim_dpi_output(call, SUM, ELEMENTS(acc_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_conv3d_accumulate(chip, config, first, count, x, filter, bias, acc);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_quant_conv3d(
    asim_dpi_call *call, const uint32_t *chip_words, const uint32_t *config_words, int32_t target)
{
    asim_chip chip[1];
    reverse_fields(chip, chip_words, sizeof chip);
    spoil_if_unassigned(&chip[0]);
    asim_conv3d_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(ASIM_ALL_POSITIONS);
    const int64_t x_shape[] = {config->batch, config->in_channels, volume(config->input_size)};
    const void *x = asim_dpi_input(call, "x", false, config->operand, ELEMENTS(x_shape));
    const int64_t filter_shape[] = {
        config->out_channels, parts(config->in_channels, config->groups), volume(config->kernel_size)};
    const void *filter = asim_dpi_input(call, "filter", false, config->operand, ELEMENTS(filter_shape));
    const int64_t words_shape[] = {config->out_channels};
    const void *words = asim_dpi_input(call, "words", false, WORD, ELEMENTS(words_shape));
    const int64_t bias_shape[] = {config->out_channels};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t y_shape[] = {config->batch, config->out_channels, output_volume(config)};
    void *y = asim_dpi_output(call, target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_quant_conv3d(chip, config, target, first, count, x, filter, words, bias, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_conv3d_accumulate_with(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_conv3d_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(ASIM_ALL_POSITIONS);
    const int64_t x_shape[] = {config->batch, config->in_channels, volume(config->input_size)};
    const void *x = asim_dpi_input(call, "x", false, config->operand, ELEMENTS(x_shape));
    const int64_t filter_shape[] = {
        config->out_channels, parts(config->in_channels, config->groups), volume(config->kernel_size)};
    const void *filter = asim_dpi_input(call, "filter", false, config->operand, ELEMENTS(filter_shape));
    const int64_t bias_shape[] = {config->out_channels};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t acc_shape[] = {config->batch, config->out_channels, output_volume(config)};
    void *acc = asim_dpi_output(call, SUM, ELEMENTS(acc_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_conv3d_accumulate_with(
        ASIM_KERNEL_PORTABLE, profile, config, first, count, x, filter, bias, acc);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_quant_conv3d_with(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t target)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_conv3d_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(ASIM_ALL_POSITIONS);
    const int64_t x_shape[] = {config->batch, config->in_channels, volume(config->input_size)};
    const void *x = asim_dpi_input(call, "x", false, config->operand, ELEMENTS(x_shape));
    const int64_t filter_shape[] = {
        config->out_channels, parts(config->in_channels, config->groups), volume(config->kernel_size)};
    const void *filter = asim_dpi_input(call, "filter", false, config->operand, ELEMENTS(filter_shape));
    const int64_t words_shape[] = {config->out_channels};
    const void *words = asim_dpi_input(call, "words", false, WORD, ELEMENTS(words_shape));
    const int64_t bias_shape[] = {config->out_channels};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t y_shape[] = {config->batch, config->out_channels, output_volume(config)};
    void *y = asim_dpi_output(call, target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_quant_conv3d_with(
        ASIM_KERNEL_PORTABLE, profile, config, target, first, count, x, filter, words, bias, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_quant(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m,
    int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dynamic_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t smooth_scales_shape[] = {config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n};
    const void *smooth_scales = asim_dpi_input(
        call, "smooth_scales", true, config->source, ELEMENTS(smooth_scales_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {quant_groups(config, batch, m, n)};
    void *scale = asim_dpi_output(call, ASIM_FLOAT32, ELEMENTS(scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_quant(
        ASIM_KERNEL_PORTABLE, profile, config, batch, m, n, x, smooth_scales, y, scale);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_quant_asymmetric(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m,
    int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dynamic_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t smooth_scales_shape[] = {config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n};
    const void *smooth_scales = asim_dpi_input(
        call, "smooth_scales", true, config->source, ELEMENTS(smooth_scales_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {quant_groups(config, batch, m, n)};
    void *scale = asim_dpi_output(call, ASIM_FLOAT32, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {quant_groups(config, batch, m, n)};
    void *offset = asim_dpi_output(call, ASIM_FLOAT32, ELEMENTS(offset_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_quant_asymmetric(
        ASIM_KERNEL_PORTABLE, profile, config, batch, m, n, x, smooth_scales, y, scale, offset);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_ascend_quant_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t x, uint32_t scale, uint32_t offset,
    uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_ascend_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_ascend_quant_one(profile, config, x, scale, offset, y);
    return status;
}

DPI_EXPORT void asim_dpi_ascend_quant_v2(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_ascend_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {channels};
    const void *scale = asim_dpi_input(call, "scale", false, config->source, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {channels};
    const void *offset = asim_dpi_input(call, "offset", true, config->source, ELEMENTS(offset_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ascend_quant_v2(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scale, offset, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_quantize_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t x, uint32_t scale, uint32_t zero_point,
    uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quantize_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_quantize_one(profile, config, x, scale, zero_point, y);
    return status;
}

DPI_EXPORT void asim_dpi_quantize(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quantize_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scales_shape[] = {channels};
    const void *scales = asim_dpi_input(call, "scales", false, config->scale_dtype, ELEMENTS(scales_shape));
    const int64_t zero_points_shape[] = {channels};
    const void *zero_points = asim_dpi_input(
        call, "zero_points", true, config->zero_point_dtype, ELEMENTS(zero_points_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_quantize(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scales, zero_points, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_ascend_anti_quant_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t x, uint32_t scale, uint32_t offset,
    uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_ascend_anti_quant_one(profile, config, x, scale, offset, y);
    return status;
}

DPI_EXPORT void asim_dpi_ascend_anti_quant_v2(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {channels};
    const void *scale = asim_dpi_input(call, "scale", false, config->scale_dtype, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {channels};
    const void *offset = asim_dpi_input(call, "offset", true, config->scale_dtype, ELEMENTS(offset_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ascend_anti_quant_v2(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scale, offset, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_dequant_bias_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t x, uint32_t weight_scale,
    uint32_t activate_scale, uint32_t bias, uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dequant_bias_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_dequant_bias_one(profile, config, x, weight_scale, activate_scale, bias, y);
    return status;
}

DPI_EXPORT void asim_dpi_dequant_bias(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dequant_bias_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {m, n};
    const void *x = asim_dpi_input(call, "x", false, ASIM_INT32, ELEMENTS(x_shape));
    const int64_t weight_scale_shape[] = {n};
    const void *weight_scale = asim_dpi_input(
        call, "weight_scale", false, config->weight_dtype, ELEMENTS(weight_scale_shape));
    const int64_t activate_scale_shape[] = {m};
    const void *activate_scale = asim_dpi_input(
        call, "activate_scale", true, ASIM_FLOAT32, ELEMENTS(activate_scale_shape));
    const int64_t bias_shape[] = {n};
    const void *bias = asim_dpi_input(call, "bias", true, config->bias_dtype, ELEMENTS(bias_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dequant_bias(
        ASIM_KERNEL_PORTABLE, profile, config, m, n, x, weight_scale, activate_scale, bias, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_mx_quant(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t size,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mx_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, size, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {outer, size, inner};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    const int64_t mxscale_shape[] = {outer, parts(parts(size, config->blocksize), 2), inner, 2};
    void *mxscale = asim_dpi_output(call, ASIM_FLOAT8_E8M0FNU, ELEMENTS(mxscale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_mx_quant(
        ASIM_KERNEL_PORTABLE, profile, config, outer, size, inner, x, y, mxscale);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_anti_mx_quant_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t x, uint32_t mxscale, uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_mx_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_anti_mx_quant_one(profile, config, x, mxscale, y);
    return status;
}

DPI_EXPORT void asim_dpi_anti_mx_quant(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_mx_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t mxscale_shape[] = {m, parts(n, 64), 2};
    const void *mxscale = asim_dpi_input(call, "mxscale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(mxscale_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_anti_mx_quant(ASIM_KERNEL_PORTABLE, profile, config, m, n, x, mxscale, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_mmad_mx(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t k, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mmad_mx_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(n);
    int64_t a_pitch = (int64_t)(0);
    int64_t b_pitch = (int64_t)(0);
    const int64_t a_shape[] = {m, k};
    const void *a = asim_dpi_input(call, "a", false, config->a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k, n};
    const void *b = asim_dpi_input(call, "b", false, config->b_dtype, ELEMENTS(b_shape));
    const int64_t a_scale_shape[] = {m, parts(k, 64), 2};
    const void *a_scale = asim_dpi_input(call, "a_scale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(a_scale_shape));
    const int64_t b_scale_shape[] = {parts(k, 64), n, 2};
    const void *b_scale = asim_dpi_input(call, "b_scale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(b_scale_shape));
    const int64_t bias_shape[] = {n};
    const void *bias = asim_dpi_input(call, "bias", true, SUM, ELEMENTS(bias_shape));
    const int64_t c_shape[] = {m, n};
    void *c = asim_dpi_output(call, SUM, ELEMENTS(c_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_mmad_mx(
        ASIM_KERNEL_PORTABLE, profile, config, m, k, n, first, count, a, a_pitch, b, b_pitch, a_scale, b_scale, bias,
        c);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dot_mx(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, uint32_t bias, uint32_t *c)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mmad_mx_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t k = (int64_t)(asim_dpi_length(call, 0));
    const int64_t a_shape[] = {k};
    const void *a = asim_dpi_input(call, "a", false, config->a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k};
    const void *b = asim_dpi_input(call, "b", false, config->b_dtype, ELEMENTS(b_shape));
    const int64_t a_scale_shape[] = {parts(k, 64), 2};
    const void *a_scale = asim_dpi_input(call, "a_scale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(a_scale_shape));
    const int64_t b_scale_shape[] = {parts(k, 64), 2};
    const void *b_scale = asim_dpi_input(call, "b_scale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(b_scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dot_mx(profile, config, k, a, b, a_scale, b_scale, bias, c);
    asim_dpi_record(call, status);
}

DPI_EXPORT asim_status asim_dpi_quant_matmul_route(
    const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m, int32_t k, int32_t n,
    int32_t *path, int32_t *scale_order)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quant_matmul_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_quant_matmul_route(profile, config, batch, m, k, n, path, scale_order);
    return status;
}

DPI_EXPORT asim_status asim_dpi_quant_matmul_one(
    const uint32_t *profile_words, const uint32_t *config_words, uint32_t acc, uint64_t scale, uint32_t bias,
    uint32_t pertoken_scale, uint32_t *y)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quant_matmul_config config[1];
    reverse_fields(config, config_words, sizeof config);
    asim_status status = asim_quant_matmul_one(profile, config, acc, scale, bias, pertoken_scale, y);
    return status;
}

DPI_EXPORT void asim_dpi_quant_batch_matmul(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t k, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quant_matmul_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t first = (int64_t)(0);
    int64_t count = (int64_t)(n);
    int64_t x1_pitch = (int64_t)(0);
    int64_t x2_pitch = (int64_t)(0);
    const int64_t x1_shape[] = {m, k};
    const void *x1 = asim_dpi_input(call, "x1", false, config->x1_dtype, ELEMENTS(x1_shape));
    const int64_t x2_shape[] = {k, n};
    const void *x2 = asim_dpi_input(call, "x2", false, config->x2_dtype, ELEMENTS(x2_shape));
    const int64_t scale_shape[] = {x2_scale_count(config, k, n)};
    const void *scale = asim_dpi_input(call, "scale", true, config->scale_dtype, ELEMENTS(scale_shape));
    const int64_t bias_shape[] = {n};
    const void *bias = asim_dpi_input(call, "bias", true, config->bias_dtype, ELEMENTS(bias_shape));
    const int64_t pertoken_scale_shape[] = {x1_scale_count(config, m, k)};
    const void *pertoken_scale = asim_dpi_input(
        call, "pertoken_scale", true, x1_scale_dtype(config), ELEMENTS(pertoken_scale_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, config->target, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_quant_batch_matmul(
        ASIM_KERNEL_PORTABLE, profile, config, m, k, n, first, count, x1, x1_pitch, x2, x2_pitch, scale, bias,
        pertoken_scale, y);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_shlo_quantize(
    asim_dpi_call *call, const uint32_t *config_words, uint32_t zero_point, uint32_t scale_inv)
{
    asim_shlo_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, config->expressed, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, config->storage, ELEMENTS(y_shape));
    int64_t undefined_at = 0;
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_shlo_quantize(config, count, x, zero_point, scale_inv, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}

DPI_EXPORT void asim_dpi_shlo_dequantize(
    asim_dpi_call *call, const uint32_t *config_words, uint32_t zero_point, uint32_t scale)
{
    asim_shlo_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, config->storage, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, config->expressed, ELEMENTS(y_shape));
    int64_t undefined_at = 0;
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_shlo_dequantize(config, count, x, zero_point, scale, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}

DPI_EXPORT void asim_dpi_ngraph_quantize(asim_dpi_call *call, const uint32_t *config_words, uint64_t axes)
{
    asim_ngraph_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int32_t rank = (int32_t)(asim_dpi_length(call, 0));
    const int64_t shape_shape[] = {rank};
    const int64_t *shape = (const int64_t *)asim_dpi_input(call, "shape", false, ASIM_INT64, ELEMENTS(shape_shape));
    const int64_t x_shape[] = {extent(rank, shape, ALL_AXES)};
    const void *x = asim_dpi_input(call, "x", false, config->real, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {extent(rank, shape, axes)};
    const void *scale = asim_dpi_input(call, "scale", false, config->real, ELEMENTS(scale_shape));
    const int64_t zero_point_shape[] = {extent(rank, shape, axes)};
    const void *zero_point = asim_dpi_input(call, "zero_point", false, config->quantized, ELEMENTS(zero_point_shape));
    const int64_t y_shape[] = {extent(rank, shape, ALL_AXES)};
    void *y = asim_dpi_output(call, config->quantized, ELEMENTS(y_shape));
    int64_t undefined_at = 0;
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ngraph_quantize(config, rank, shape, axes, x, scale, zero_point, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}

DPI_EXPORT void asim_dpi_ngraph_dequantize(asim_dpi_call *call, const uint32_t *config_words, uint64_t axes)
{
    asim_ngraph_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int32_t rank = (int32_t)(asim_dpi_length(call, 0));
    const int64_t shape_shape[] = {rank};
    const int64_t *shape = (const int64_t *)asim_dpi_input(call, "shape", false, ASIM_INT64, ELEMENTS(shape_shape));
    const int64_t x_shape[] = {extent(rank, shape, ALL_AXES)};
    const void *x = asim_dpi_input(call, "x", false, config->quantized, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {extent(rank, shape, axes)};
    const void *scale = asim_dpi_input(call, "scale", false, config->real, ELEMENTS(scale_shape));
    const int64_t zero_point_shape[] = {extent(rank, shape, axes)};
    const void *zero_point = asim_dpi_input(call, "zero_point", false, config->quantized, ELEMENTS(zero_point_shape));
    const int64_t y_shape[] = {extent(rank, shape, ALL_AXES)};
    void *y = asim_dpi_output(call, config->real, ELEMENTS(y_shape));
    int64_t undefined_at = 0;
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ngraph_dequantize(config, rank, shape, axes, x, scale, zero_point, y, &undefined_at);
    asim_dpi_record_at(call, status, undefined_at);
}

DPI_EXPORT void asim_dpi_cast_settled(asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_cast_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_cast_settled(ASIM_KERNEL_PORTABLE, profile, config, count, x, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_cast_deq_settled(
    asim_dpi_call *call, const uint32_t *profile_words, int32_t saturate, uint32_t deq_scale)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    int64_t count = (int64_t)(asim_dpi_length(call, 0));
    const int64_t x_shape[] = {count};
    const void *x = asim_dpi_input(call, "x", false, ASIM_INT32, ELEMENTS(x_shape));
    const int64_t y_shape[] = {count};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_cast_deq_settled(profile, saturate, deq_scale, count, x, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_fixpipe_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_fixpipe_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t word_count = (int64_t)(!config->scaled ? 0 : asim_dpi_length(call, 1) == 1 ? 1 : n);
    const int64_t acc_shape[] = {m, n};
    const void *acc = asim_dpi_input(call, "acc", false, config->source, ELEMENTS(acc_shape));
    const int64_t words_shape[] = {word_count};
    const void *words = asim_dpi_input(call, "words", false, WORD, ELEMENTS(words_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_fixpipe_settled(
        ASIM_KERNEL_PORTABLE, profile, config, m, n, acc, word_count, words, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_block_quant_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m,
    int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_block_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {batch, parts(m, config->block_rows), parts(n, config->block_cols)};
    void *scale = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_block_quant_settled(
        ASIM_KERNEL_PORTABLE, profile, config, batch, m, n, x, y, scale, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_quant_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m,
    int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dynamic_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t smooth_scales_shape[] = {config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n};
    const void *smooth_scales = asim_dpi_input(
        call, "smooth_scales", true, config->source, ELEMENTS(smooth_scales_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {quant_groups(config, batch, m, n)};
    void *scale = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_quant_settled(
        ASIM_KERNEL_PORTABLE, profile, config, batch, m, n, x, smooth_scales, y, scale, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_quant_asymmetric_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t batch, int32_t m,
    int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dynamic_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {batch, m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t smooth_scales_shape[] = {config->quant_mode == ASIM_QUANT_MODE_PERCHANNEL ? m : n};
    const void *smooth_scales = asim_dpi_input(
        call, "smooth_scales", true, config->source, ELEMENTS(smooth_scales_shape));
    const int64_t y_shape[] = {batch, m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    const int64_t scale_shape[] = {quant_groups(config, batch, m, n)};
    void *scale = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {quant_groups(config, batch, m, n)};
    void *offset = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(offset_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_quant_asymmetric_settled(
        ASIM_KERNEL_PORTABLE, profile, config, batch, m, n, x, smooth_scales, y, scale, offset, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_ascend_quant_v2_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_ascend_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {channels};
    const void *scale = asim_dpi_input(call, "scale", false, config->source, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {channels};
    const void *offset = asim_dpi_input(call, "offset", true, config->source, ELEMENTS(offset_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ascend_quant_v2_settled(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scale, offset, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_quantize_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_quantize_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scales_shape[] = {channels};
    const void *scales = asim_dpi_input(call, "scales", false, config->scale_dtype, ELEMENTS(scales_shape));
    const int64_t zero_points_shape[] = {channels};
    const void *zero_points = asim_dpi_input(
        call, "zero_points", true, config->zero_point_dtype, ELEMENTS(zero_points_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_quantize_settled(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scales, zero_points, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_ascend_anti_quant_v2_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t channels,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, channels, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t scale_shape[] = {channels};
    const void *scale = asim_dpi_input(call, "scale", false, config->scale_dtype, ELEMENTS(scale_shape));
    const int64_t offset_shape[] = {channels};
    const void *offset = asim_dpi_input(call, "offset", true, config->scale_dtype, ELEMENTS(offset_shape));
    const int64_t y_shape[] = {outer, channels, inner};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_ascend_anti_quant_v2_settled(
        ASIM_KERNEL_PORTABLE, profile, config, outer, channels, inner, x, scale, offset, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dequant_bias_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_dequant_bias_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {m, n};
    const void *x = asim_dpi_input(call, "x", false, ASIM_INT32, ELEMENTS(x_shape));
    const int64_t weight_scale_shape[] = {n};
    const void *weight_scale = asim_dpi_input(
        call, "weight_scale", false, config->weight_dtype, ELEMENTS(weight_scale_shape));
    const int64_t activate_scale_shape[] = {m};
    const void *activate_scale = asim_dpi_input(
        call, "activate_scale", true, ASIM_FLOAT32, ELEMENTS(activate_scale_shape));
    const int64_t bias_shape[] = {n};
    const void *bias = asim_dpi_input(call, "bias", true, config->bias_dtype, ELEMENTS(bias_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dequant_bias_settled(
        ASIM_KERNEL_PORTABLE, profile, config, m, n, x, weight_scale, activate_scale, bias, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dynamic_mx_quant_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t outer, int32_t size,
    int32_t inner)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mx_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {outer, size, inner};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t y_shape[] = {outer, size, inner};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    const int64_t mxscale_shape[] = {outer, parts(parts(size, config->blocksize), 2), inner, 2};
    void *mxscale = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(mxscale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dynamic_mx_quant_settled(
        ASIM_KERNEL_PORTABLE, profile, config, outer, size, inner, x, y, mxscale, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_anti_mx_quant_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t m, int32_t n)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_anti_mx_quant_config config[1];
    reverse_fields(config, config_words, sizeof config);
    const int64_t x_shape[] = {m, n};
    const void *x = asim_dpi_input(call, "x", false, config->source, ELEMENTS(x_shape));
    const int64_t mxscale_shape[] = {m, parts(n, 64), 2};
    const void *mxscale = asim_dpi_input(call, "mxscale", false, ASIM_FLOAT8_E8M0FNU, ELEMENTS(mxscale_shape));
    const int64_t y_shape[] = {m, n};
    void *y = asim_dpi_output(call, ASIM_UINT8, ELEMENTS(y_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_anti_mx_quant_settled(ASIM_KERNEL_PORTABLE, profile, config, m, n, x, mxscale, y, NULL);
    asim_dpi_record(call, status);
}

DPI_EXPORT void asim_dpi_dot_settled(
    asim_dpi_call *call, const uint32_t *profile_words, const uint32_t *config_words, int32_t design_status,
    int32_t least_fraction_bits, uint32_t bias, int32_t *is_settled)
{
    asim_profile profile[1];
    reverse_fields(profile, profile_words, sizeof profile);
    spoil_if_unassigned(&profile[0].chip);
    asim_mmad_config config[1];
    reverse_fields(config, config_words, sizeof config);
    int64_t k = (int64_t)(asim_dpi_length(call, 0));
    const int64_t a_shape[] = {k};
    const void *a = asim_dpi_input(call, "a", false, config->a_dtype, ELEMENTS(a_shape));
    const int64_t b_shape[] = {k};
    const void *b = asim_dpi_input(call, "b", false, config->b_dtype, ELEMENTS(b_shape));
    const int64_t a_scale_shape[] = {parts(k, 64), 2};
    const void *a_scale = asim_dpi_input(call, "a_scale", true, ASIM_FLOAT8_E8M0FNU, ELEMENTS(a_scale_shape));
    const int64_t b_scale_shape[] = {parts(k, 64), 2};
    const void *b_scale = asim_dpi_input(call, "b_scale", true, ASIM_FLOAT8_E8M0FNU, ELEMENTS(b_scale_shape));
    if (!asim_dpi_is_sound(call)) return;
    asim_status status = asim_dot_settled(
        profile, config, design_status, least_fraction_bits, k, a, b, a_scale, b_scale, bias, is_settled);
    asim_dpi_record(call, status);
}
