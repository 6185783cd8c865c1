/* The sums of stretch.h, in less than half the time, for operands of at most 8 bits that lie close enough in size. */
#ifndef ASIM_MASKS_SHORT_STRETCH_H
#define ASIM_MASKS_SHORT_STRETCH_H

#include "stretch.h"

enum { LANES_PER_SCALE = 32, STRETCH_BLOCKS = STRETCH_LANES / LANES_PER_SCALE, MOST_STRAYS = 256 };

typedef uint32_t lane_pairs[STRETCH_LANES / 2][PANEL_LINES]; /* two int16, the even lane's below */

/* A value is `value` times its line's `power`. All but the strays are also whole numbers of their line's `unit`. */
typedef struct {
    float value[STRETCH_LANES][PANEL_LINES];
    lane_pairs whole, size, fineness;               /* 0 for a stray; the last counts in `fineness_unit` */
    uint32_t ranks[STRETCH_LANES / 4][PANEL_LINES]; /* a byte for each fineness: its exponent with an offset, or 0 */
    uint32_t nonzero[STRETCH_BLOCKS][PANEL_LINES];  /* a bit for each lane */
    double power[PANEL_LINES], unit[PANEL_LINES], fineness_unit[PANEL_LINES];
    float finest[PANEL_LINES];                                             /* of `value` */
    uint16_t strays[MOST_STRAYS], subnormals[STRETCH_LANES * PANEL_LINES]; /* their flat places */
    int stray_count, subnormal_count, spare[14];
} short_panel;

/* Fills in the rest from `value` and `power`, and what `outline` says of each line. False if the panel cannot be short.
 * Spare lines, and lanes up to a whole block, must hold zeros. No value may have a bit below 2^-46. */
bool asim_finish_short_panel(int32_t kernel, panel_outline *outline, short_panel *panel);

/* False if these two cannot be summed this way after all. */
bool asim_short_stretch_sums(int32_t kernel, const panel_outline *rows, const short_panel *a,
                             const panel_outline *columns, const short_panel *b, stretch_sums *out);

/* As asim_follow_finest. */
void asim_follow_short_finest(int32_t kernel, const panel_outline *rows, const short_panel *a, const short_panel *b,
                              double *finest);

#endif
