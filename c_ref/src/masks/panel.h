/* The operands of the sums whose bounds are sought. */
#ifndef ASIM_MASKS_PANEL_H
#define ASIM_MASKS_PANEL_H

#include "short_stretch.h"

typedef struct {
    const asim_format *format;
    asim_matrix codes, scales;
    double values[256]; /* of HiFloat8 */
} interval_operand;

/* In the short form if it has one, and in the long one once that is needed. Both share the long one's outline. */
typedef struct {
    stretch_panel long_form;
    short_panel short_form;
    const interval_operand *operand;
    int64_t first_line, first_lane;
    int64_t is_short, is_long, spare[3];
} operand_panel;

static inline uint8_t *element_at(asim_matrix matrix, int64_t row, int64_t column)
{
    return (uint8_t *)matrix.first + row * matrix.row_step + column * matrix.column_step;
}

void asim_prepare_operand(interval_operand *operand, int32_t dtype, asim_matrix codes, asim_matrix scales);

/* One stretch from `first_lane`, of as many lines from `first_line` as a panel holds or as lie before `end_line`. */
void asim_pack_panel(int32_t kernel, const interval_operand *operand, const asim_interval_config *config,
                     int64_t first_line, int64_t end_line, int64_t first_lane, int64_t k, operand_panel *panel);

/* The sums of two panels, in the short way if that serves. Says whether it did. */
bool asim_sum_panels(int32_t kernel, const asim_interval_config *config, operand_panel *a, operand_panel *b,
                     stretch_scratch *scratch, stretch_sums *out);

#endif
