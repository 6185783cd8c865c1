/* The functions of ascend_sim_pkg.sv that take no array. */
#include "shim.h"

DPI_EXPORT const char *asim_dpi_status_text(asim_status status) { return asim_status_text(status); }

DPI_EXPORT asim_status asim_dpi_cast_one(const uint32_t *chip_words, const uint32_t *config_words, uint64_t x,
                                         uint64_t *y)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_cast_config, config, config_words);
    return asim_cast_one(&chip, &config, x, y);
}

DPI_EXPORT asim_status asim_dpi_pack_word(int32_t round_mode, uint32_t scale, uint32_t offset, uint64_t *word)
{
    return asim_pack_word(round_mode, scale, offset, word);
}

DPI_EXPORT asim_status asim_dpi_fixpipe_one(const uint32_t *chip_words, const uint32_t *config_words, uint32_t acc,
                                            uint64_t word, uint32_t *y)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_fixpipe_config, config, config_words);
    return asim_fixpipe_one(&chip, &config, acc, word, y);
}

DPI_EXPORT asim_status asim_dpi_divide(const uint32_t *chip_words, uint32_t numerator, uint32_t divisor,
                                       uint32_t *quotient)
{
    asim_chip chip = chip_from(chip_words);
    return asim_divide(&chip, numerator, divisor, quotient);
}

DPI_EXPORT asim_status asim_dpi_block_quant_one(const uint32_t *chip_words, const uint32_t *config_words, uint32_t amax,
                                                uint32_t x, uint32_t *y, uint32_t *scale)
{
    asim_chip chip = chip_from(chip_words);
    UNPACK(asim_block_quant_config, config, config_words);
    return asim_block_quant_one(&chip, &config, amax, x, y, scale);
}

DPI_EXPORT asim_status asim_dpi_conv3d_output_size(const uint32_t *config_words, int64_t *depth, int64_t *height,
                                                   int64_t *width)
{
    UNPACK(asim_conv3d_config, config, config_words);
    int64_t size[3];
    RETURN_IF_FAILED(asim_conv3d_output_size(&config, size));
    *depth = size[0];
    *height = size[1];
    *width = size[2];
    return ASIM_OK;
}
