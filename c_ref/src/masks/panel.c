/* From the codes of an operand, with any strides, to the values of a panel. */
#include "panel.h"

#ifdef ASIM_X86_KERNELS
#define FETCH_AHEAD fetch_ahead
#else
#define FETCH_AHEAD(buffer, bytes) (void)(bytes)
#endif

enum { WIDEST_SCALES = 24 }; /* binades between those of a short panel's line */

void asim_prepare_operand(interval_operand *operand, int32_t dtype, asim_matrix codes, asim_matrix scales)
{
    const asim_format *format = operand->format = asim_format_of(dtype);
    operand->codes = codes;
    operand->scales = scales;
    for (uint64_t code = 0; format->layout == LAYOUT_TAPERED && code < 256; code++) {
        asim_number x = asim_decode(format, code);
        double size = x.kind == KIND_FINITE ? (double)x.significand * two_to(x.exponent) : two_to(1024);
        operand->values[code] = x.negative ? -size : size;
    }
}

typedef uint32_t panel_codes[STRETCH_LANES][PANEL_LINES];

/* Four lanes at a time, as a word. */
INLINED void transpose_bytes(const uint8_t *corner, int64_t line_step, panel_codes codes)
{
    uint32_t by_line[TILE_SUMS] LINE_ALIGNED, by_lane[TILE_SUMS] LINE_ALIGNED;
    FOR_EACH_LINE(line) {
        memcpy(by_line + line * PANEL_LINES, corner + line * line_step, STRETCH_LANES);
        for (int ahead = 0; ahead < STRETCH_LANES; ahead += LINE_BYTES)
            FETCH_AHEAD(corner, line * line_step + STRETCH_LANES + ahead);
    }
    transpose_words(by_line, by_lane);
    const uint8_t lanes[4] = {0, 1, 2, 3};
    uint32_t order = lane_of(lanes, 0, 4); /* in the host's byte order, as the words are */
    for (int64_t word = 0; word < STRETCH_LANES / 4; word++)
        UNROLLED for (int shift = 0; shift < 32; shift += 8)
            FOR_EACH_LINE(line)
                codes[4 * word + (order >> shift & 3)][line] = by_lane[word * PANEL_LINES + line] >> shift & 0xFF;
}

/* The inner loop runs along whichever axis lies closer in memory. The stretch after this one is fetched meanwhile. */
INLINED void copy_codes(int bytes, const uint8_t *corner, int64_t line_step, int64_t lane_step, int lines, int lanes,
                        panel_codes codes)
{
    if (bytes == 1 && lane_step == 1 && lanes == STRETCH_LANES && lines == PANEL_LINES)
        transpose_bytes(corner, line_step, codes);
    else if (lane_step == bytes && lanes == STRETCH_LANES)
        for (int line = 0; line < lines; line++, corner += line_step) {
            for (int ahead = 0; ahead < STRETCH_LANES * bytes; ahead += LINE_BYTES)
                FETCH_AHEAD(corner, STRETCH_LANES * bytes + ahead);
            for (int lane = 0; lane < STRETCH_LANES; lane++) codes[lane][line] = lane_of(corner, lane, bytes);
        }
    else
        for (int lane = 0; lane < lanes; lane++, corner += lane_step) {
            FETCH_AHEAD(corner, STRETCH_LANES * lane_step);
            if (line_step == bytes && lines == PANEL_LINES)
                for (int line = 0; line < PANEL_LINES; line++) codes[lane][line] = lane_of(corner, line, bytes);
            else
                for (int line = 0; line < lines; line++)
                    codes[lane][line] = lane_of(corner + line * line_step, 0, bytes);
        }
}

static void round_to_hf32(const asim_interval_config *config, int lanes, panel_codes codes)
{
    int dropped = config->dropped_bits;
    for (int i = 0; i < lanes * PANEL_LINES; i++) {
        uint32_t *at = &codes[i / PANEL_LINES][i % PANEL_LINES], code = *at;
        uint32_t tie = config->ties == ASIM_RINT ? code >> dropped & 1 : config->ties == ASIM_ROUND;
        if (magnitude_of(code) < INFINITE_MAGNITUDE)
            *at = (code + (UINT32_C(1) << (dropped - 1)) - 1 + tie) >> dropped << dropped;
    }
}

/* The fields go into a double's. A subnormal gets a hidden bit with them, which is then taken off. */
INLINED double value_of_fields(asim_format format, uint64_t code)
{
    uint64_t magnitude = code & magnitude_mask_of(&format), sign = code >> (format.bits - 1) << 63;
    bool is_subnormal = magnitude < UINT64_C(1) << format.fraction_bits;
    uint64_t bits = (magnitude << (52 - format.fraction_bits)) + bits_of_double(two_to(format.min_exponent - 1));
    double lifted = double_of_bits(bits + (is_subnormal ? UINT64_C(1) << 52 : 0));
    double size = lifted - zero_unless(is_subnormal, two_to(format.min_exponent));
    return double_of_bits(bits_of_double(size) | sign | (magnitude > format.max_code ? DOUBLE_EXPONENT : 0));
}

INLINED void read_values(const interval_operand *operand, const uint8_t *corner, const asim_interval_config *config,
                         const double *powers, stretch_panel *RESTRICT panel)
{
    asim_format format = *operand->format;
    int64_t line_step = operand->codes.row_step, lane_step = operand->codes.column_step;
    int lines = panel->outline.lines, lanes = panel->outline.lanes;
    panel_codes codes LINE_ALIGNED;
    if (lines < PANEL_LINES) memset(codes, 0, (size_t)lanes * sizeof codes[0]);
    if (format.bits <= 8) copy_codes(1, corner, line_step, lane_step, lines, lanes, codes);
    else if (format.bits == 16) copy_codes(2, corner, line_step, lane_step, lines, lanes, codes);
    else copy_codes(4, corner, line_step, lane_step, lines, lanes, codes);
    if (config->dropped_bits) round_to_hf32(config, lanes, codes);
    for (int lane = 0; lane < lanes; lane++) {
        const double *power = powers + lane / LANES_PER_SCALE * PANEL_LINES;
        if (format.layout == LAYOUT_TAPERED)
            for (int line = 0; line < PANEL_LINES; line++)
                panel->value[lane][line] = operand->values[codes[lane][line]];
        else
            for (int line = 0; line < PANEL_LINES; line++)
                panel->value[lane][line] = value_of_fields(format, codes[lane][line]) * power[line];
    }
}

FOR_EACH_KERNEL(read_panel,
                (const interval_operand *operand, const uint8_t *corner, const asim_interval_config *config,
                 const double *powers, stretch_panel *RESTRICT panel),
                read_values(operand, corner, config, powers, panel));

static int scale_code(const operand_panel *panel, int block, int line)
{
    asim_matrix scales = panel->operand->scales;
    if (!scales.first || line >= panel->long_form.outline.lines) return E8M0_BIAS;
    return *element_at(scales, panel->first_line + line, panel->first_lane / LANES_PER_SCALE + block);
}

static void lengthen(int32_t kernel, const asim_interval_config *config, operand_panel *panel)
{
    if (panel->is_long) return;
    double powers[STRETCH_BLOCKS * PANEL_LINES];
    for (int block = 0; block * LANES_PER_SCALE < panel->long_form.outline.lanes; block++)
        for (int line = 0; line < PANEL_LINES; line++) {
            int code = scale_code(panel, block, line);
            powers[block * PANEL_LINES + line] = two_to(code == E8M0_NAN ? 1024 : code - E8M0_BIAS);
        }
    const uint8_t *corner = element_at(panel->operand->codes, panel->first_line, panel->first_lane);
    read_panel[kernel](panel->operand, corner, config, powers, &panel->long_form);
    asim_finish_panel(kernel, &panel->long_form);
    panel->is_long = true;
}

/* ---- The short form ---- */

/* As value_of_fields. */
INLINED float float_of_fields(asim_format format, uint32_t code)
{
    int32_t magnitude = (int32_t)(code & (uint32_t)magnitude_mask_of(&format));
    bool is_subnormal = magnitude < 1 << format.fraction_bits;
    int32_t bits = (magnitude << (FRACTION_BITS - format.fraction_bits)) + power_of_two(format.min_exponent - 1);
    float lifted = as_float((uint32_t)bits + kept_if(is_subnormal, BINADE));
    float size = lifted - as_float(kept_if(is_subnormal, (uint32_t)power_of_two(format.min_exponent)));
    uint32_t special = kept_if(magnitude > (int32_t)format.max_code, INFINITE_MAGNITUDE);
    return as_float(as_code(size) | code >> (format.bits - 1) << 31 | special);
}

INLINED void read_floats(const interval_operand *operand, const uint8_t *corner, const panel_outline *outline,
                         const float *factors, short_panel *RESTRICT panel)
{
    asim_format format = *operand->format;
    int lanes = (outline->lanes + LANES_PER_SCALE - 1) & -LANES_PER_SCALE;
    panel_codes codes LINE_ALIGNED;
    if (outline->lines < PANEL_LINES || outline->lanes < lanes) memset(codes, 0, (size_t)lanes * sizeof codes[0]);
    copy_codes(1, corner, operand->codes.row_step, operand->codes.column_step, outline->lines, outline->lanes, codes);
    for (int lane = 0; lane < lanes; lane++) {
        const float *factor = factors + lane / LANES_PER_SCALE * PANEL_LINES;
        if (format.layout == LAYOUT_TAPERED)
            for (int line = 0; line < PANEL_LINES; line++)
                panel->value[lane][line] = (float)operand->values[codes[lane][line]];
        else
            for (int line = 0; line < PANEL_LINES; line++)
                panel->value[lane][line] = float_of_fields(format, codes[lane][line]) * factor[line];
    }
}

FOR_EACH_KERNEL(read_short_panel,
                (const interval_operand *operand, const uint8_t *corner, const panel_outline *outline,
                 const float *factors, short_panel *RESTRICT panel),
                read_floats(operand, corner, outline, factors, panel));

/* A line's power is its greatest scale. Under a far smaller one, any value but zero is made too large to be short. */
static bool shorten(int32_t kernel, operand_panel *panel)
{
    const interval_operand *operand = panel->operand;
    panel_outline *outline = &panel->long_form.outline;
    if (operand->format->bits > 8 || (operand->scales.first && outline->least_normal > 0)) return false;
    float factors[STRETCH_BLOCKS * PANEL_LINES];
    int blocks = (outline->lanes + LANES_PER_SCALE - 1) / LANES_PER_SCALE;
    for (int line = 0; line < PANEL_LINES; line++) {
        int codes[STRETCH_BLOCKS], top = 0;
        for (int block = 0; block < blocks; block++) top = greater(top, codes[block] = scale_code(panel, block, line));
        if (top == E8M0_NAN) return false;
        panel->short_form.power[line] = two_to(top - E8M0_BIAS);
        for (int block = 0; block < blocks; block++) {
            int exponent = top - codes[block] > WIDEST_SCALES ? 40 : codes[block] - top;
            factors[block * PANEL_LINES + line] = as_float((uint32_t)power_of_two(exponent));
        }
    }
    const uint8_t *corner = element_at(operand->codes, panel->first_line, panel->first_lane);
    read_short_panel[kernel](operand, corner, outline, factors, &panel->short_form);
    return asim_finish_short_panel(kernel, outline, &panel->short_form);
}

void asim_pack_panel(int32_t kernel, const interval_operand *operand, const asim_interval_config *config,
                     int64_t first_line, int64_t end_line, int64_t first_lane, int64_t k, operand_panel *panel)
{
    panel_outline *outline = &panel->long_form.outline;
    outline->lines = (int)min_of(end_line - first_line, PANEL_LINES);
    outline->lanes = (int)min_of(k - first_lane, STRETCH_LANES);
    outline->least_normal = config->may_flush_operands ? two_to(operand->format->min_exponent) : 0;
    panel->operand = operand;
    panel->first_line = first_line;
    panel->first_lane = first_lane;
    panel->is_long = false;
    if (!(panel->is_short = shorten(kernel, panel))) lengthen(kernel, config, panel);
}

bool asim_sum_panels(int32_t kernel, const asim_interval_config *config, operand_panel *a, operand_panel *b,
                     stretch_scratch *scratch, stretch_sums *out)
{
    const panel_outline *rows = &a->long_form.outline, *columns = &b->long_form.outline;
    bool are_short = a->is_short && b->is_short;
    if (are_short && asim_short_stretch_sums(kernel, rows, &a->short_form, columns, &b->short_form, out)) return true;
    lengthen(kernel, config, a);
    lengthen(kernel, config, b);
    asim_stretch_sums(kernel, &a->long_form, &b->long_form, scratch, out);
    return false;
}
