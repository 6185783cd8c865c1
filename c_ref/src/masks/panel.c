/* From the codes of an operand, with any strides, to the values of a panel. */
#include "panel.h"

#ifdef ASIM_X86_KERNELS
#define FETCH_AHEAD fetch_ahead
#else
#define FETCH_AHEAD(buffer, bytes) (void)(bytes)
#endif

enum { LANES_PER_SCALE = 32 };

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

/* The inner loop runs along whichever axis lies closer in memory. The stretch after this one is fetched meanwhile. */
INLINED void copy_codes(int bytes, const uint8_t *corner, int64_t line_step, int64_t lane_step, int lines, int lanes,
                        panel_codes codes)
{
    if (lane_step == bytes && lanes == STRETCH_LANES)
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
    int lines = panel->lines, lanes = panel->lanes;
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

void asim_pack_panel(int32_t kernel, const interval_operand *operand, const asim_interval_config *config,
                     int64_t first_line, int64_t end_line, int64_t first_lane, int64_t k, stretch_panel *panel)
{
    panel->lines = (int)min_of(end_line - first_line, PANEL_LINES);
    panel->lanes = (int)min_of(k - first_lane, STRETCH_LANES);
    panel->least_normal = config->may_flush_operands ? two_to(operand->format->min_exponent) : 0;
    double powers[STRETCH_LANES / LANES_PER_SCALE * PANEL_LINES];
    for (int block = 0; block * LANES_PER_SCALE < panel->lanes; block++)
        for (int line = 0; line < PANEL_LINES; line++) {
            int code = E8M0_BIAS;
            if (operand->scales.first && line < panel->lines)
                code = *element_at(operand->scales, first_line + line, first_lane / LANES_PER_SCALE + block);
            powers[block * PANEL_LINES + line] = two_to(code == E8M0_NAN ? 1024 : code - E8M0_BIAS);
        }
    read_panel[kernel](operand, element_at(operand->codes, first_line, first_lane), config, powers, panel);
    asim_finish_panel(kernel, panel);
}
