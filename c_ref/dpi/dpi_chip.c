/* The chip profile for ascend_sim_pkg.sv: built-in chips, and readings by name, as a plusarg would give them. */
#include "shim.h"

typedef struct {
    const char *name;
    size_t offset;
    const char *readings; /* in the order of their constants */
} question;

#define QUESTION(field, readings) {#field, offsetof(asim_readings, field), readings}

static const question questions[] = {
    QUESTION(product_rounding, "rint trunc exact"),
    QUESTION(int_to_float, "rint trunc exact"),
    QUESTION(deqf16_overflow, "clamp inf"),
    QUESTION(f322bf16_overflow, "inf clamp"),
    QUESTION(finite_overflow, "inf clamp"),
    QUESTION(e4m3_overflow, "after_rounding before_rounding"),
    QUESTION(zero_product_sign, "ieee positive"),
    QUESTION(relu_negative, "zero times_zero"),
    QUESTION(relu_nan, "passes zero"),
    QUESTION(fixpipe_nan_code, "all_ones quiet signed_quiet payload"),
    QUESTION(byte_nan, "offset zero"),
    QUESTION(hifloat8_saturation, "clamps ignored"),
    QUESTION(float32_saturation, "ignored clamps"),
    QUESTION(shift_rounding, "floor half_up by_n"),
    QUESTION(shift_narrowing, "clamp wrap"),
    QUESTION(special_scale, "ieee hidden_bit"),
    QUESTION(float32_subnormals, "gradual flushed"),
    QUESTION(int32_overflow, "clamp_each_block clamp_at_end wrap"),
    QUESTION(noquant_float32, "copy scale_of_one"),
    QUESTION(runtime_saturation, "off on"),
    QUESTION(accumulator_nan_code, "all_ones quiet"),
    QUESTION(cast_nan_code, "all_ones quiet signed_quiet payload"),
    QUESTION(hybrid_overflow_band, "inf threshold"),
    QUESTION(float16_inward_overflow, "from_65536 never above_65504"),
    QUESTION(integral_zero_sign, "positive negative"),
    QUESTION(global_only_saturation, "applies ignored"),
    QUESTION(divider, "nearest toward_zero ulp_below ulp_above"),
    QUESTION(divider_flush_sign, "kept positive"),
    QUESTION(divider_flush_test, "before_rounding after_rounding"),
    QUESTION(scale_nan_code, "all_ones payload"),
    QUESTION(negative_offset_padding, "uniform odd_lanes_minus_one"),
    QUESTION(merged_group_nan, "spreads contained"),
};

/* The place of `word` among words that single spaces separate, or -1. */
static int32_t place_among(const char *words, const char *word)
{
    for (int32_t place = 0; *words; place++) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && !strncmp(words, word, length)) return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

static const question *question_named(const char *name)
{
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        if (!strcmp(questions[i].name, name)) return &questions[i];
    return NULL;
}

DPI_EXPORT asim_status asim_dpi_builtin_chip(int32_t which, uint32_t *chip_words)
{
    asim_chip chip;
    RETURN_IF_FAILED(asim_builtin_chip(which, &chip));
    reverse_fields(chip_words, &chip, sizeof chip);
    return ASIM_OK;
}

/* Empty for a name that is no question's. */
DPI_EXPORT const char *asim_dpi_readings_of(const char *name)
{
    const question *asked = question_named(name);
    return asked ? asked->readings : "";
}

DPI_EXPORT asim_status asim_dpi_set_reading(uint32_t *chip_words, const char *name, const char *reading)
{
    const question *asked = question_named(name);
    int32_t choice = asked ? place_among(asked->readings, reading) : -1;
    if (choice < 0) return ASIM_BAD_VALUE;
    asim_chip chip = chip_from(chip_words);
    RETURN_IF_FAILED(asim_check_chip(&chip));
    memcpy((char *)&chip.readings + asked->offset, &choice, sizeof choice);
    reverse_fields(chip_words, &chip, sizeof chip);
    return ASIM_OK;
}
