/* The bounds of float sums. datapath/accumulate/intervals.py defines them, names every quantity here, and argues why
 * they are sound. This gives the same bits, since it does the same operations on doubles in the same order. That needs
 * the package's own flags, which fuse nothing; whether a sum is exact is decided by exact operations under any. */
#include <stdlib.h>

#include "panel.h"

enum { BLOCK_PANELS = 4, BLOCK_LINES = BLOCK_PANELS * PANEL_LINES, COARSE_BITS = 13 };
#define TINY two_to(FLOAT32_MIN_EXPONENT)
#define TOO_LARGE two_to(FLOAT32_OVERFLOW_EXPONENT - 1)

enum { ALL_LOSE_A_BIT, MAY_BE_EXACT, NEEDS_FINEST }; /* a tile's hope; the last two are flags */

/* What is carried from one stretch to the next. */
typedef struct {
    per_sum total, magnitude, products, flushed, flushable;
    per_sum finest;       /* the greatest fineness of a term; not followed for sums that can no longer be exact */
    per_sum worst_finest; /* the same if any lane of a row met any of a column; followed only where that is tiny */
    per_sum error, highest, unit, least, greatest;
    per_sum waiting_products, waiting_fineness, waiting_reach, waiting_peak;
    uint64_t is_unbounded[TILE_SUMS], hope, spare[7];
} running_sums;

typedef struct {
    operand_panel rows[BLOCK_PANELS], columns;
    stretch_sums stretch;
    stretch_scratch scratch;
    running_sums tiles[BLOCK_PANELS * BLOCK_PANELS];
    interval_operand a, b;
} interval_memory;

/* ---- The drift ---- */

typedef struct {
    double last_place, growth, terms, restarts;
} drift_floor;

INLINED drift_floor floor_of(const asim_interval_config *config)
{
    double last_place = two_to(-config->bits);
    int steps = 2 * STRETCH_LANES * config->terms_per_product + 2 + 2 * config->restarts;
    double growth = 1 - steps * last_place;
    drift_floor floor = {last_place, growth, (double)config->terms_per_product, (double)config->restarts};
    return floor;
}

INLINED double unit_under(drift_floor floor, double top) { return larger(leading_power(top) * floor.last_place, TINY); }

INLINED void charge(drift_floor floor, running_sums *RESTRICT s, int64_t i, double next_reach, double next_peak)
{
    double exact_top = larger(larger(s->waiting_peak[i], next_peak), s->waiting_reach[i] + next_reach);
    double top = (exact_top + s->error[i]) / floor.growth;
    double unit = unit_under(floor, top), either = larger(unit, s->unit[i]);
    double cut_products = smaller(s->waiting_fineness[i] * either / 2, s->waiting_products[i]);
    s->error[i] += either * (cut_products * floor.terms + 2 + floor.restarts);
    s->unit[i] = unit;
    s->highest[i] = larger(s->highest[i], top);
}

INLINED double one_sided(const running_sums *s, int64_t i) { return (s->magnitude[i] + size_of(s->total[i])) / 2; }

/* Whether every partial sum so far, in any order, fits in the floor's bits. Once it does not, it never will. */
INLINED bool fits(drift_floor floor, const running_sums *s, int64_t i)
{
    double steps = one_sided(s, i) * s->finest[i];
    return (s->flushable[i] == 0) & (s->finest[i] <= 1 / TINY) & (steps * floor.last_place < 2);
}

INLINED void start_sums(const panel_outline *a, running_sums *RESTRICT s)
{
    FOR_EACH_SUM(i, a) {
        s->is_unbounded[i] = (~bits_of_double(s->total[i]) & DOUBLE_EXPONENT) == 0;
        double bias = zero_unless(!s->is_unbounded[i], s->total[i]);
        s->total[i] = s->least[i] = s->greatest[i] = bias;
        s->magnitude[i] = s->highest[i] = size_of(bias);
        s->finest[i] = s->worst_finest[i] = fineness_of(bias);
        s->products[i] = s->flushed[i] = s->flushable[i] = s->error[i] = s->unit[i] = 0;
    }
    s->hope = MAY_BE_EXACT;
}

/* Only a sum that restarts needs its span, and only a coarse bound its count: `keeps_all`. */
INLINED void drift(drift_floor floor, bool is_first, bool keeps_all, const panel_outline *a,
                   const stretch_sums *RESTRICT next, running_sums *RESTRICT s)
{
    FOR_EACH_SUM(i, a) {
        double before = s->total[i], after = before + next->total[i], flushed = size_of(s->flushed[i]);
        double peak = (size_of(before) + size_of(after) + next->magnitude[i]) / 2 + flushed + next->flushable[i];
        if (keeps_all) {
            double middle = (before + after) / 2, radius = next->magnitude[i] / 2 + flushed + next->flushable[i];
            double low = middle - radius, high = middle + radius;
            s->least[i] = smaller(s->least[i], low);
            s->greatest[i] = larger(s->greatest[i], high);
            peak = larger(peak, larger(high - s->least[i], s->greatest[i] - low) * floor.restarts);
            s->products[i] += next->products[i];
        }
        double reach = (next->magnitude[i] + size_of(next->total[i])) / 2 + next->flushable[i];
        if (!is_first) charge(floor, s, i, reach, peak);
        s->waiting_products[i] = next->products[i];
        s->waiting_fineness[i] = next->fineness[i];
        s->waiting_reach[i] = reach;
        s->waiting_peak[i] = peak;
        s->total[i] = after;
        s->magnitude[i] += next->magnitude[i];
        s->flushed[i] += next->flushed[i];
        s->flushable[i] += next->flushable[i];
    }
}

/* The stretch's finest product is no coarser than the mean of 128, which may end the hope before it is looked for. */
INLINED void add_stretch(const asim_interval_config *config, bool is_first, const panel_outline *a,
                         const panel_outline *b, const stretch_sums *RESTRICT next, running_sums *RESTRICT s)
{
    drift_floor floor = floor_of(config);
    if (is_first) start_sums(a, s);
    if (is_first) drift(floor, true, true, a, next, s);
    else if (config->restarts || config->is_coarse) drift(floor, false, true, a, next, s);
    else drift(floor, false, false, a, next, s);

    if (a->is_unusual || b->is_unusual)
        for (int64_t row = 0; row < padded_rows(a); row++)
            FOR_EACH_LINE(column) {
                int64_t i = row * PANEL_LINES + column;
                s->is_unbounded[i] |= a->is_special[row] | b->is_special[column];
                s->worst_finest[i] = larger(s->worst_finest[i], a->finest[row] * b->finest[column]);
            }
    if (s->hope == ALL_LOSE_A_BIT) return;
    uint64_t hope = 0;
    for (int64_t row = 0; row < a->lines; row++)
        for (int64_t column = 0; column < PANEL_LINES; column++) {
            int64_t i = row * PANEL_LINES + column;
            s->finest[i] = larger(s->finest[i], leading_power(next->fineness[i]) / STRETCH_LANES);
            bool may_be_exact = fits(floor, s, i) & (column < b->lines);
            bool may_be_finer = a->finest[row] * b->finest[column] > s->finest[i];
            hope |= (may_be_exact ? MAY_BE_EXACT : 0) | (may_be_exact & may_be_finer ? NEEDS_FINEST : 0);
        }
    s->hope = hope;
}

FOR_EACH_KERNEL(add_to_sums,
                (const asim_interval_config *config, bool is_first, const panel_outline *a, const panel_outline *b,
                 const stretch_sums *RESTRICT next, running_sums *RESTRICT s),
                add_stretch(config, is_first, a, b, next, s));

/* ---- The two ends ---- */

typedef struct {
    uint32_t low[TILE_SUMS], high[TILE_SUMS];
    uint8_t has_subnormal_operand[TILE_SUMS], leaves_the_range[TILE_SUMS];
} tile_ends;

/* A zero is +0. */
INLINED uint32_t rounded_upward(double value)
{
    float nearest = (float)value;
    uint32_t code = as_code(nearest);
    code += kept_if((double)nearest < value, code >> 31 ? UINT32_MAX : 1);
    return kept_if(magnitude_of(code) != 0, code);
}

INLINED void finish_sums(const asim_interval_config *config, bool is_coarse, const panel_outline *a,
                         running_sums *RESTRICT s, tile_ends *RESTRICT ends)
{
    drift_floor floor = floor_of(config);
    uint32_t flags[TILE_SUMS]; /* as wide as the codes, so that the loop vectorizes well */
    FOR_EACH_SUM(i, a) {
        charge(floor, s, i, 0, 0);
        double error = s->error[i] + unit_under(floor, s->highest[i]) * floor.restarts, flushable = s->flushable[i];
        bool is_exact = fits(floor, s, i);
        double cuts = (6 * s->products[i] + 8) * two_to(-COARSE_BITS);
        double coarse = (one_sided(s, i) + flushable) * cuts / (1 - cuts) + flushable + 4 * (s->products[i] + 1) * TINY;
        coarse = is_coarse ? zero_unless(!is_exact & (cuts < 0.5), coarse) : 0;
        double below = zero_unless(!is_exact, larger(error + larger(s->flushed[i], 0), coarse));
        double above = zero_unless(!is_exact, larger(error + larger(-s->flushed[i], 0), coarse));
        bool overflows = (!is_exact & !(s->highest[i] + error < TOO_LARGE)) |
                         ((is_exact | is_coarse) & (one_sided(s, i) + coarse >= TOO_LARGE));
        bool is_unbounded = overflows | (s->is_unbounded[i] != 0);
        uint32_t low = rounded_upward(below - s->total[i]) ^ UINT32_C(0x80000000);
        uint32_t nan = kept_if(is_unbounded, ALL_ONES_NAN);
        ends->low[i] = kept_if(!is_unbounded, low) | nan;
        ends->high[i] = kept_if(!is_unbounded, rounded_upward(s->total[i] + above)) | nan;
        flags[i] = kept_if(flushable > 0, 1) | kept_if(is_unbounded | (s->worst_finest[i] > 1 / TINY), 2);
    }
    FOR_EACH_SUM(i, a) {
        ends->has_subnormal_operand[i] = flags[i] & 1;
        ends->leaves_the_range[i] = (uint8_t)(flags[i] >> 1);
    }
}

FOR_EACH_KERNEL(find_ends,
                (const asim_interval_config *config, const panel_outline *a, running_sums *RESTRICT s,
                 tile_ends *RESTRICT ends),
                config->is_coarse ? finish_sums(config, true, a, s, ends) : finish_sums(config, false, a, s, ends));

static void write_ends(const tile_ends *ends, const asim_interval_tensors *to, int64_t row, int64_t column, int rows,
                       int columns)
{
    size_t count = (size_t)columns;
    for (int i = 0, at = 0; i < rows; i++, at += PANEL_LINES) {
        memcpy(element_at(to->low, row + i, column), ends->low + at, 4 * count);
        memcpy(element_at(to->high, row + i, column), ends->high + at, 4 * count);
        memcpy(element_at(to->has_subnormal_operand, row + i, column), ends->has_subnormal_operand + at, count);
        memcpy(element_at(to->leaves_the_range, row + i, column), ends->leaves_the_range + at, count);
    }
}

static void read_bias(asim_matrix bias, int64_t row, int64_t column, const panel_outline *a, int columns, double *out)
{
    FOR_EACH_SUM(i, a) out[i] = 0;
    for (int i = 0; bias.first && i < a->lines; i++)
        for (int j = 0; j < columns; j++)
            out[i * PANEL_LINES + j] = (double)as_float(lane_of(element_at(bias, row + i, column + j), 0, 4));
}

/* One stretch of the block of sums from (top, left) to just before (bottom, right). Says whether more must follow. */
OUTLINED bool advance_block(int32_t kernel, const asim_interval_config *config, const asim_interval_tensors *tensors,
                            int64_t top, int64_t left, int64_t bottom, int64_t right, int64_t lane, int64_t k,
                            interval_memory *memory)
{
    bool is_last = lane + STRETCH_LANES >= k, goes_on = false;
    for (int64_t row = top; row < bottom; row += PANEL_LINES)
        asim_pack_panel(kernel, &memory->a, config, row, bottom, lane, k, &memory->rows[(row - top) / PANEL_LINES]);
    for (int64_t column = left; column < right; column += PANEL_LINES) {
        operand_panel *columns = &memory->columns;
        asim_pack_panel(kernel, &memory->b, config, column, right, lane, k, columns);
        for (int64_t row = top; row < bottom; row += PANEL_LINES) {
            operand_panel *rows = &memory->rows[(row - top) / PANEL_LINES];
            const panel_outline *a = &rows->long_form.outline, *b = &columns->long_form.outline;
            int64_t tile = (column - left) / PANEL_LINES * BLOCK_PANELS + (row - top) / PANEL_LINES;
            running_sums *sums = &memory->tiles[k > STRETCH_LANES ? tile : 0]; /* One will do if none is carried. */
            if (lane == 0) read_bias(tensors->bias, row, column, a, b->lines, sums->total);
            else if (config->is_rough && sums->hope == ALL_LOSE_A_BIT) continue;
            bool is_short = asim_sum_panels(kernel, config, rows, columns, &memory->scratch, &memory->stretch);
            add_to_sums[kernel](config, lane == 0, a, b, &memory->stretch, sums);
            if (sums->hope & NEEDS_FINEST && is_short)
                asim_follow_short_finest(kernel, a, &rows->short_form, &columns->short_form, sums->finest);
            else if (sums->hope & NEEDS_FINEST)
                asim_follow_finest(kernel, &rows->long_form, &columns->long_form, sums->finest);
            if (is_last || (config->is_rough && sums->hope == ALL_LOSE_A_BIT)) {
                tile_ends ends;
                find_ends[kernel](config, a, sums, &ends);
                write_ends(&ends, tensors, row, column, a->lines, b->lines);
            } else {
                goes_on = true;
            }
        }
    }
    return goes_on;
}

asim_status asimpy_sum_intervals(int32_t kernel, const asim_interval_config *config, int64_t m, int64_t k, int64_t n,
                                 const asim_interval_tensors *tensors)
{
    uint8_t *allocated = (uint8_t *)malloc(sizeof(interval_memory) + LINE_BYTES);
    if (!allocated) return ASIM_OUT_OF_MEMORY;
    interval_memory *memory = (interval_memory *)(void *)(allocated + LINE_BYTES - (uintptr_t)allocated % LINE_BYTES);
    host_float_state callers = borrow_host_floats();
    asim_prepare_operand(&memory->a, config->a_dtype, tensors->a, tensors->a_scale);
    asim_prepare_operand(&memory->b, config->b_dtype, tensors->b, tensors->b_scale);
    for (int64_t top = 0; top < m; top += BLOCK_LINES)
        for (int64_t left = 0; left < n; left += BLOCK_LINES) {
            int64_t bottom = min_of(top + BLOCK_LINES, m), right = min_of(left + BLOCK_LINES, n), lane = 0;
            while (advance_block(kernel, config, tensors, top, left, bottom, right, lane, k, memory))
                lane += STRETCH_LANES;
        }
    return_host_floats(callers);
    free(allocated);
    return ASIM_OK;
}
