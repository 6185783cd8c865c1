/* Proves most outputs that follow a sum settled, or open, without trying the readings one by one.
 *
 * An output is one rounding to its type of a float32 total: of sums times their scales, plus an addend. Take the
 * factors and addends to be ordinary (the caller makes the others NaN), and the sums too. Then no step before the last
 * overflows or flushes, so the readings differ only in how they round, order and fuse those steps. Each makes a term
 * wrong by at most two cuts or three roundings, and each addition errs by 2^-24 of its result. `slack` counts 3 * 2^-23
 * and 2^-23 for these, which leaves room for their effect on each other and for the roundings of the doubles here.
 *
 * So every result lies from low - slack to high + slack, and if those two round alike, the element is settled. And some
 * results lie below low + slack and above high - slack. If those two round apart, it is open.
 *
 * A *chain* has so many terms that the slack would leave too many suspects, so its ends are followed with none. Its two
 * factors are rounded to one float32, and each term joins the total by a multiply-add that keeps subnormals, fused or
 * not. Either keeps the order of its inputs, so the least result of a step comes from the least term and the least
 * total, and likewise the greatest. Both ends are thus results, and enclose all the others. */
#include "doubles.h"

enum { SCREEN_COLUMNS = 256 };

typedef struct {
    double low[SCREEN_COLUMNS], high[SCREEN_COLUMNS], slack[SCREEN_COLUMNS];
    uint64_t flags[SCREEN_COLUMNS];
} screen_totals;

typedef struct {
    double least_normal, last_place, largest, tapering;
    uint64_t may_prove_open, may_overflow, rounds_alike, overflow_is_open;
} screen_target;

INLINED uint64_t flag_if(bool condition, uint64_t flag) { return flag & (0 - (uint64_t)condition); }
INLINED uint64_t all_unless(uint64_t flags, uint64_t flag) { return (flags & flag) / flag - 1; }

INLINED bool is_ordinary_sum(uint32_t code)
{
    int32_t magnitude = magnitude_of(code);
    return (magnitude == 0) | ((magnitude >= power_of_two(-40)) & (magnitude <= power_of_two(48)));
}

INLINED void add_terms(bool is_float, int count, const uint32_t *low, const uint32_t *high, double row_factor,
                       const double *column_factors, screen_totals *RESTRICT totals)
{
    for (int j = 0; j < count; j++) {
        double least = is_float ? (double)as_float(low[j]) : (double)as_signed(low[j]);
        double greatest = is_float ? (double)as_float(high[j]) : least, factor = row_factor * column_factors[j];
        double first = least * factor, second = greatest * factor;
        totals->low[j] += smaller(first, second);
        totals->high[j] += larger(first, second);
        totals->slack[j] += 3 * larger(size_of(first), size_of(second)) + larger(-totals->low[j], totals->high[j]);
        if (is_float)
            totals->flags[j] |= flag_if(!(is_ordinary_sum(low[j]) & is_ordinary_sum(high[j])), ASIM_SCREEN_SUSPECT) |
                                flag_if(low[j] != high[j], ASIM_SCREEN_INTERVAL) |
                                flag_if((least <= 0) & (greatest >= 0), ASIM_SCREEN_ZERO);
    }
}

INLINED double nearest_float(double value) { return (double)(float)value; }

/* A sum of two floats may be rounded twice. One with a longer term may not, if the first rounding makes it a tie. */
INLINED uint64_t doubt_of(double term, double total)
{
    double sum = term + total;
    bool is_tie = bits_of_double(sum) << (64 - 29) == DOUBLE_SIGN;
    return flag_if(is_tie & ((sum - term != total) | (sum - total != term)), ASIM_SCREEN_SUSPECT);
}

INLINED void chain_terms(bool may_fuse, bool may_not_fuse, int count, const uint32_t *low, const uint32_t *high,
                         double row_factor, const double *column_factors, screen_totals *RESTRICT totals)
{
    for (int j = 0; j < count; j++) {
        double factor = nearest_float(row_factor * column_factors[j]);
        double least = (double)as_float(low[j]), greatest = (double)as_float(high[j]);
        double below = smaller(least * factor, greatest * factor), above = larger(least * factor, greatest * factor);
        double below_rounded = nearest_float(below), above_rounded = nearest_float(above);
        /* Rounding keeps the order too, so the least of the two ways is that with the lesser term. */
        below = !may_fuse ? below_rounded : may_not_fuse ? smaller(below, below_rounded) : below;
        above = !may_fuse ? above_rounded : may_not_fuse ? larger(above, above_rounded) : above;
        bool is_ordinary = is_ordinary_sum(low[j]) & is_ordinary_sum(high[j]) & (size_of(factor) > 0);
        totals->flags[j] |= flag_if(!is_ordinary, ASIM_SCREEN_SUSPECT) | doubt_of(below, totals->low[j]) |
                            flag_if(low[j] != high[j], ASIM_SCREEN_INTERVAL) | doubt_of(above, totals->high[j]);
        totals->low[j] = nearest_float(below + totals->low[j]);
        totals->high[j] = nearest_float(above + totals->high[j]);
    }
}

/* To the nearest value of the target, as if it had no largest. A tie goes to even, which matters only to a chain. */
INLINED double on_grid(screen_target target, double value)
{
    double power = larger(leading_power(value), target.least_normal), unit = power * target.last_place;
    double coarsening = zero_unless((power >= 16) | (power <= two_to(-4)), 1) +
                        zero_unless((power >= 256) | (power <= two_to(-8)), 2) + zero_unless(power <= two_to(-16), 4);
    double shift = (unit + unit * coarsening * target.tapering) * (1.5 * two_to(52));
    return value + shift - shift;
}

INLINED double within(double value, double limit) { return smaller(larger(value, -limit), limit); }

INLINED void judge_totals(screen_target target, int count, const screen_totals *totals, uint8_t *RESTRICT kinds)
{
    uint64_t found[SCREEN_COLUMNS];
    for (int j = 0; j < count; j++) {
        double low = totals->low[j], high = totals->high[j], slack = totals->slack[j] * two_to(-23);
        double least = low - slack, greatest = high + slack, limit = target.largest;
        double below = on_grid(target, low + slack), above = on_grid(target, high - slack);
        uint64_t flags = totals->flags[j], all = UINT64_MAX;
        uint64_t nears_limit = flag_if(larger(-least, greatest) >= limit, all);
        uint64_t is_ordinary = flag_if(slack < two_to(96), all_unless(flags, ASIM_SCREEN_SUSPECT)) &
                               (target.may_overflow | ~nears_limit);
        uint64_t is_open = flag_if(within(below, limit) < within(above, limit), target.may_prove_open) |
                           flag_if(larger(-below, above) > limit, target.overflow_is_open);
        double first = within(on_grid(target, least), limit + 1), last = within(on_grid(target, greatest), limit + 1);
        uint64_t agree = flag_if(first == last, all) | (all_unless(flags, ASIM_SCREEN_INTERVAL) & target.rounds_alike);
        uint64_t is_settled = flag_if((least > 0) | (greatest < 0), agree) & ~(nears_limit & target.overflow_is_open);
        found[j] = (is_ordinary & is_open & (flags | ASIM_SCREEN_OPEN | (nears_limit & ASIM_SCREEN_OVERFLOW))) |
                   (~(is_ordinary & (is_open | is_settled)) & ASIM_SCREEN_SUSPECT);
    }
    for (int j = 0; j < count; j++) kinds[j] = (uint8_t)found[j];
}

#define TERM_PARAMETERS                                                                                          \
    (const asim_screen_config *config, int count, const uint32_t *low, const uint32_t *high, double row_factor, \
     const double *column_factors, screen_totals *RESTRICT totals)
#define TERMS count, low, high, row_factor, column_factors, totals

FOR_EACH_KERNEL(add_screened_terms, TERM_PARAMETERS,
                config->sum_dtype == ASIM_FLOAT32 ? add_terms(true, TERMS) : add_terms(false, TERMS));
FOR_EACH_KERNEL(add_chained_terms, TERM_PARAMETERS,
                !config->may_fuse ? chain_terms(false, true, TERMS)
                : config->may_not_fuse ? chain_terms(true, true, TERMS) : chain_terms(true, false, TERMS));
FOR_EACH_KERNEL(judge_screened,
                (const screen_target *target, int count, const screen_totals *totals, uint8_t *RESTRICT kinds),
                judge_totals(*target, count, totals, kinds));

/* A byte is rounded to a whole number and then clamped, so that two which round apart may yet agree. */
static screen_target target_of(const asim_screen_config *config)
{
    const asim_format *format = asim_format_of(config->target);
    screen_target target = {two_to(10), two_to(-10), two_to(120), 0, 0, 0, 0, 0};
    if (is_float_format(format)) {
        bool is_tapered = format->layout == LAYOUT_TAPERED;
        asim_number largest = asim_decode(format, format->max_code);
        target.least_normal = two_to(is_tapered ? -22 : format->min_exponent);
        target.last_place = two_to(is_tapered ? -3 : -format->fraction_bits);
        target.largest = (double)largest.significand * two_to(largest.exponent);
        target.tapering = is_tapered;
        target.may_prove_open = UINT64_MAX;
    }
    target.may_overflow = flag_if(config->target == ASIM_FLOAT16, UINT64_MAX);
    target.rounds_alike = flag_if(config->rounds_alike, UINT64_MAX);
    target.overflow_is_open = flag_if(config->overflow_is_open, UINT64_MAX);
    return target;
}

void asimpy_screen_sums(int32_t kernel, const asim_screen_config *config, int64_t groups, int64_t m, int64_t n,
                        int64_t first_row, int64_t rows, const uint32_t *const *low, const uint32_t *const *high,
                        const double *row_factors, const double *column_factors, const double *addends, void *kinds)
{
    host_float_state callers = borrow_host_floats();
    screen_target target = target_of(config);
    screen_totals totals LINE_ALIGNED;
    bool is_chain = config->may_fuse || config->may_not_fuse;
    void(*add) TERM_PARAMETERS = (is_chain ? add_chained_terms : add_screened_terms)[kernel];
    for (int64_t row = first_row; row < first_row + rows; row++)
        for (int64_t column = 0; column < n; column += SCREEN_COLUMNS) {
            int count = (int)min_of(n - column, SCREEN_COLUMNS);
            const double *its_addends = addends + row / m * n + column;
            const double *its_factors = column_factors + row / m * groups * n + column;
            for (int j = 0; j < count; j++) {
                totals.low[j] = totals.high[j] = its_addends[j];
                totals.slack[j] = size_of(its_addends[j]);
                totals.flags[j] = 0;
            }
            for (int64_t g = 0, at = row * n + column; g < groups; g++)
                add(config, count, low[g] + at, high[g] + at, row_factors[row * groups + g], its_factors + g * n,
                    &totals);
            judge_screened[kernel](&target, count, &totals, (uint8_t *)kinds + row * n + column);
        }
    return_host_floats(callers);
}
