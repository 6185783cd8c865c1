#include "chain.h"

enum { DOUBTS_CORNERS = 1, DOUBTS_RANGE = 2, DOUBTS_FLUSH = 4 };
enum { NEAR_ULPS = 16 };

#define LANES(name) uint32_t *RESTRICT name

FOR_EACH_KERNEL(mark_wild, (int64_t count, const LANES(codes), int32_t least, int32_t end, uint8_t *RESTRICT doubts),
                FOR_EACH_LANE(i, count) {
                    int32_t size = magnitude_of(codes[i]);
                    bool is_wild = ((size > 0) & (size < least)) | ((size >= end) & (size < INFINITE_MAGNITUDE));
                    doubts[i] |= (uint8_t)kept_if(is_wild, RARE);
                });

FOR_EACH_KERNEL(offsets_by_sign,
                (int64_t count, const LANES(x), const LANES(factors), const LANES(least), const LANES(greatest),
                 LANES(inner), LANES(outer)),
                FOR_EACH_LANE(i, count) {
                    uint32_t swap = kept_if((x[i] ^ factors[i]) >> 31, least[i] ^ greatest[i]);
                    inner[i] = least[i] ^ swap;
                    outer[i] = greatest[i] ^ swap;
                });

/* A quotient that is surely flushed keeps the bits `kept` at its inner corner. One near the threshold is rare. */
FOR_EACH_KERNEL(doubt_underflow,
                (int64_t count, const LANES(x), const LANES(divisors), uint32_t kept, LANES(inner),
                 uint8_t *RESTRICT doubts),
                FOR_EACH_LANE(i, count) {
                    int32_t top = magnitude_of(x[i]);
                    int32_t bottom = magnitude_of(divisors[i]);
                    bool is_ordinary = (top > 0) & (top < INFINITE_MAGNITUDE) & (bottom < INFINITE_MAGNITUDE);
                    bool is_small = is_ordinary & (bottom - top > 125 * BINADE);
                    bool is_flushed = is_small & (bottom - top > 127 * BINADE);
                    inner[i] &= ~kept_if(is_flushed, ~kept);
                    doubts[i] |= (uint8_t)(kept_if(is_flushed, DOUBTS_FLUSH) | kept_if(is_small ^ is_flushed, RARE));
                });

/* The least and the greatest of four. */
FOR_EACH_KERNEL(hull, (int64_t count, const LANES(a), const LANES(b), LANES(low), LANES(high)),
                FOR_EACH_LANE(i, count) {
                    int32_t first = lesser(ordered(a[i]), ordered(b[i]));
                    int32_t last = greater(ordered(a[i]), ordered(b[i]));
                    first = lesser(first, lesser(ordered(low[i]), ordered(high[i])));
                    last = greater(last, greater(ordered(low[i]), ordered(high[i])));
                    low[i] = (uint32_t)ordered((uint32_t)first);
                    high[i] = (uint32_t)ordered((uint32_t)last);
                });

/* `second` comes to differ from `first` where one of the two others does. */
FOR_EACH_KERNEL(doubt_range,
                (int64_t count, const LANES(inner), const LANES(outer), const uint8_t *RESTRICT first,
                 uint8_t *RESTRICT second, const uint8_t *RESTRICT others, uint8_t *RESTRICT doubts),
                FOR_EACH_LANE(i, count) {
                    second[i] = (uint8_t)(first[i] ^ ((first[i] ^ second[i]) | (first[i] ^ others[i]) |
                                                      (first[i] ^ others[CHUNK + i])));
                    uint32_t kinds = DOUBTS_RANGE | kept_if(inner[i] != outer[i], DOUBTS_CORNERS);
                    doubts[i] = (uint8_t)((doubts[i] & RARE) | kinds);
                });

/* ---- Setting up ---- */

static bool is_open(const asim_chain_run *run, uint64_t question) { return run->forking.open & question; }

static bool may_differ_by_wrapping(const asim_chain_run *run)
{
    return !is_float_format(run->chain.target) && run->chain.may_wrap && is_open(run, ASKS(QUANTIZER_OVERFLOW));
}

static void plan_conversion(asim_chain_run *run)
{
    const asim_format *target = run->chain.target;
    run->encoding = asim_chain_encoding(&run->forking.profile, &run->chain);
    run->rare_from = INT32_MAX;
    run->rare_to = 0;
    if (is_float_format(target)) {
        run->narrowing = asim_narrowing_for(run->kernel, &run->forking.profile.chip.readings, &run->encoding);
        int32_t from = run->narrowing.unknown_from;
        if (target->bits > 8 && !(run->chain.saturates && target->bits == 16) && run->y.is_mask)
            from = (int32_t)float32_code(target, target->max_code);
        run->rare_from = from;
        run->rare_to = from == KNOWS_ALL ? 0 : INT32_MAX;
    } else if (target->bits == 32 || !run->encoding.clamps_overflow || may_differ_by_wrapping(run)) {
        run->rare_from = LEAST_LONG_INTEGER;
        run->rare_to = INFINITE_MAGNITUDE;
    }
}

/* Often more operands are harmless. Under one set of readings where no step flushes, all are. And a lone product or
 * quotient that is subnormal or overflows rounds to the same byte however it is flushed or moved, as long as it keeps
 * its sign. A mask sees to a quotient that may lose it. */
static asim_tame_range tame_range(const asim_chain_run *run)
{
    const asim_chain *chain = &run->chain;
    const asim_profile *profile = &run->forking.profile;
    const asim_tame_range all = {1, INFINITE_MAGNITUDE}, normal = {BINADE, INFINITE_MAGNITUDE};
    bool has_three = chain->has_addend || chain->has_first || chain->squares_factor;
    bool is_ieee = !chain->divides && !(chain->may_flush && vector_flushes(profile)) &&
                   !(chain->in_bfloat16 && chain->round_mode == ASIM_FLOOR);
    bool is_nearest = chain->round_mode == ASIM_RINT || chain->round_mode == ASIM_ROUND;
    bool is_lone = !has_three && !chain->has_offset && (chain->divides || (is_nearest && chain->target->bits <= 8));
    bool loses_sign = chain->divides && profile->chip.readings.divider_flush_sign;
    if (!run->y.is_mask && is_ieee) return all;
    if (is_lone && (run->y.is_mask ? is_nearest : !loses_sign)) return normal;
    return tame_to(has_three ? TAME_THREE : TAME_TWO);
}

void asim_start_chain(asim_chain_run *run, int32_t kernel, const asim_profile *profile, const asim_chain *chain,
                      void *y, bool is_mask)
{
    memset(run, 0, sizeof *run);
    run->kernel = kernel;
    run->chain = *chain;
    run->y = output_to(y, is_mask, bytes_of(chain->target));
    start_forking(&run->forking, profile, is_mask);
    plan_conversion(run);
    run->tame = tame_range(run);
    run->callers = borrow_host_floats();
}

uint64_t asim_end_chain(asim_chain_run *run)
{
    return_host_floats(run->callers);
    return run->y.questions;
}

void asim_corners_of(asim_chain_run *run, const asim_candidates *candidates, bool is_offset, uint32_t *inner,
                     uint32_t *outer)
{
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    bool are_ordinary = !candidates->crowded_out;
    *inner = *outer = (uint32_t)own_code(candidates);
    if (candidates->count == 1 && are_ordinary) return;
    for (int i = 0; i < candidates->count; i++) {
        uint32_t code = (uint32_t)candidates->each[i].code;
        least = lesser(least, ordered(code));
        greatest = greater(greatest, ordered(code));
        are_ordinary &= !magnitude_of(code) || in_range(magnitude_of(code), run->tame.least, run->tame.end - 1);
    }
    uint32_t low = (uint32_t)ordered((uint32_t)least), high = (uint32_t)ordered((uint32_t)greatest);
    /* Near enough that no integer between the corners' can wrap to the same code as they. */
    bool are_near = is_offset ? !asim_is_less(asim_sum_of(float32_value(low), whole_number(1)), float32_value(high))
                              : least > 0 && greatest - least <= NEAR_ULPS;
    bool swaps = !is_offset && run->chain.divides;
    *inner = !are_ordinary || !are_near ? (uint32_t)WILD : swaps ? high : low;
    *outer = !are_ordinary || !are_near ? (uint32_t)WILD : swaps ? low : high;
    run->operand_questions |= asim_questions_of(candidates);
}

/* ---- The general code ---- */

static asim_candidates *lane_codes(asim_chain_run *run, int64_t lane, asim_candidates *codes)
{
    const asim_stored_blocks *stored = &run->stored;
    if (stored->codes)
        run->x.codes[lane] = widened(stored->dtype, lane_of(stored->codes, lane, wide_float_bytes(stored->dtype)));
    if (run->recall && run->y.is_mask) {
        run->recall(run->context, lane);
    } else {
        only(&run->factors, run->factor.codes[stored->codes ? lane / stored->span : lane]);
        only(&run->offsets, run->offset.codes[lane]);
    }
    return asim_fork_chain(&run->forking, &run->chain, run->x.codes[lane], run->addend.codes[lane],
                           run->first.codes[lane], &run->factors, &run->offsets, codes);
}

static uint64_t lane_questions(void *context, int64_t lane)
{
    asim_chain_run *run = (asim_chain_run *)context;
    asim_candidates codes;
    uint64_t nan_question = run->chain.target->bits > 8 ? ASKS(VECTOR_NAN_CODE) : 0;
    return asim_output_questions(&run->forking, lane_codes(run, lane, &codes), run->chain.target, nan_question);
}

/* ---- One chunk ---- */

typedef struct {
    LINE_ALIGNED uint32_t lanes[9][CHUNK];
    LINE_ALIGNED uint8_t doubts[CHUNK];
    int used;
    int64_t count; /* padded */
    bool has_doubts; /* until then they are not written */
} workspace;

static uint8_t *doubts_in(workspace *work)
{
    if (!work->has_doubts) memset(work->doubts, HAS_HOST_FLOATS ? (int)DOUBTS_CORNERS : (int)RARE, CHUNK);
    work->has_doubts = true;
    return work->doubts;
}

static uint32_t *fresh(workspace *work) { return work->lanes[work->used++]; }

INLINED void doubt_operand(const asim_chain_run *run, workspace *work, bool is_used, const asim_operand *operand)
{
    if (!is_used || !may_be_wild(operand, run->tame)) return;
    mark_wild[run->kernel](work->count, operand->codes, run->tame.least, run->tame.end, doubts_in(work));
}

static void doubt_results(const asim_chain_run *run, workspace *work, const uint32_t *results)
{
    uint8_t more[CHUNK];
    if (run->rare_from > run->rare_to ||
        !asim_find_rare(run->kernel, work->count, results, run->rare_from, run->rare_to, more))
        return;
    uint8_t *doubts = doubts_in(work);
    FOR_EACH_LANE(i, work->count) doubts[i] |= more[i];
}

static inline const uint32_t *scaled(const asim_chain_run *run, int32_t divider, int64_t count, const uint32_t *x,
                                     const uint32_t *factors, uint32_t *y)
{
    if (run->stored.codes) {
        asim_scale_blocks(run->kernel, run->chain.divides ? divider : (int32_t)MULTIPLIES, &run->stored, factors, y);
        return y;
    }
    if (run->chain.divides) return asim_divide_lanes(run->kernel, divider, count, x, factors, y);
    return asim_multiply_lanes(run->kernel, count, x, factors, y);
}

static void convert(const asim_chain_run *run, int64_t count, const uint32_t *values, void *y)
{
    const asim_format *target = run->chain.target;
    if (is_float_format(target)) {
        asim_narrow(&run->narrowing, count, values, y);
        for (int64_t i = 0; run->chain.clears_minus_zero && i < count; i++) {
            uint16_t code = (uint16_t)load_code(y, i, 2);
            store_code(y, i, 2, code == 0x8000 ? 0 : code);
        }
        return;
    }
    uint32_t spare[CHUNK];
    asim_round_lanes(run->kernel, &run->encoding, padded_count(count), values, count % GROUP ? spare : y);
    if (count % GROUP) memcpy(y, spare, (size_t)(count * bytes_of(target)));
}

static bool fuses(const asim_chain_run *run)
{
    return !run->chain.divides && run->forking.profile.later.multiply_add == ASIM_MULTIPLY_ADD_FUSED;
}

static void write_codes(asim_chain_run *run, workspace *work, const uint32_t *x, const uint32_t *factors, int64_t count,
                        void *y)
{
    const uint32_t *q, *offsets = run->offset.codes;
    if (run->chain.has_offset && fuses(run)) {
        q = asim_fuse_lanes(run->kernel, work->count, x, factors, offsets, fresh(work));
    } else {
        q = scaled(run, run->forking.profile.chip.readings.divider, work->count, x, factors, fresh(work));
        if (run->chain.has_offset) q = asim_add_lanes(run->kernel, work->count, q, offsets, fresh(work));
    }
    convert(run, count, q, y);
    doubt_results(run, work, q);
    asim_candidates codes;
    if (work->has_doubts)
        FOR_EACH_RARE_LANE(i, count, work->doubts) store_code(y, i, run->y.bytes, own_code(lane_codes(run, i, &codes)));
}

/* Two ends of each lane's values before the conversion. They are one buffer if nothing parts them. */
static void find_corners(const asim_chain_run *run, workspace *work, const uint32_t *x, const uint32_t *own_factors,
                         uint32_t *corners[2])
{
    const asim_chain *chain = &run->chain;
    int32_t kernel = run->kernel, own = run->forking.profile.chip.readings.divider;
    int64_t count = work->count;
    bool errs = chain->divides && is_open(run, ASKS(DIVIDER)), forks = run->operand_questions != 0;
    bool tries_fusing = chain->has_offset && !chain->divides && is_open(run, ASKS(MULTIPLY_ADD));
    const int32_t dividers[2] = {errs ? (int32_t)ASIM_DIVIDER_ULP_BELOW : own,
                                 errs ? (int32_t)ASIM_DIVIDER_ULP_ABOVE : own};
    const uint32_t *factors[2] = {own_factors, forks ? run->factor.outer : own_factors};
    const uint32_t *offsets[2] = {run->offset.codes, run->offset.codes};
    uint32_t *fused[2], *product = fresh(work);
    if (chain->has_offset && forks) {
        uint32_t *inner = fresh(work), *outer = fresh(work);
        offsets_by_sign[kernel](count, x, own_factors, run->offset.codes, run->offset.outer, inner, outer);
        offsets[0] = inner;
        offsets[1] = outer;
    }
    int sides = errs || forks ? 2 : 1;
    for (int side = 0; side < sides; side++) {
        corners[side] = fresh(work);
        scaled(run, dividers[side], count, x, factors[side], chain->has_offset ? product : corners[side]);
        if (!chain->has_offset) continue;
        if (!is_float_format(chain->target)) doubt_results(run, work, product); /* its ulp may be many integers */
        if (fuses(run) && !tries_fusing) asim_fuse_lanes(kernel, count, x, factors[side], offsets[side], corners[side]);
        else asim_add_lanes(kernel, count, product, offsets[side], corners[side]);
        if (tries_fusing) fused[side] = asim_fuse_lanes(kernel, count, x, factors[side], offsets[side], fresh(work));
    }
    if (sides == 1) corners[1] = tries_fusing ? fused[0] : corners[0];
    else if (tries_fusing) hull[kernel](count, fused[0], fused[1], corners[0], corners[1]);
}

/* Of the targets, only a float has a zero with a sign. Operands that are not even normal are rare already. */
static void allow_for_underflow(const asim_chain_run *run, workspace *work, uint32_t *corners[2])
{
    if (!run->chain.divides || !is_float_format(run->chain.target) || run->tame.least != BINADE) return;
    if (!may_be_wild(&run->x, tame_to(TAME_TWO)) && !may_be_wild(&run->factor, tame_to(TAME_TWO))) return;
    if (corners[0] == corners[1]) corners[0] = (uint32_t *)memcpy(fresh(work), corners[1], sizeof *work->lanes);
    bool sign_is_open = divider_flushes(&run->forking.profile.chip) && is_open(run, ASKS(DIVIDER_FLUSH_SIGN));
    doubt_underflow[run->kernel](work->count, run->x.codes, run->factor.codes, sign_is_open ? 0 : SIGN_BIT, corners[0],
                                 work->doubts);
}

/* Whether a corner may round to an integer that is out of range. */
static bool may_leave_range(const asim_chain_run *run, int64_t count, const uint32_t *corner)
{
    uint8_t unused[CHUNK];
    const asim_format *target = run->chain.target;
    if (target->bits == 32 || !target->is_signed || run->chain.round_mode != ASIM_RINT) return true;
    int32_t first_tie = power_of_two(target->bits - 1) - (BINADE >> (target->bits - 1));
    return asim_find_rare(run->kernel, count, corner, first_tie, INFINITE_MAGNITUDE, unused);
}

static void write_mask(asim_chain_run *run, workspace *work, const uint32_t *x, const uint32_t *factors, int64_t count,
                       uint8_t *settled)
{
    LINE_ALIGNED uint32_t codes[2][CHUNK];
    LINE_ALIGNED uint8_t other_codes[2 * CHUNK];
    uint32_t *corners[2];
    find_corners(run, work, x, factors, corners);
    allow_for_underflow(run, work, corners);
    int sides = corners[0] == corners[1] ? 1 : 2;
    bool wraps = may_differ_by_wrapping(run);
    bool is_in_range = wraps && !may_leave_range(run, work->count, corners[sides - 1]) &&
                       !(run->chain.has_offset && may_leave_range(run, work->count, corners[0]));
    wraps = wraps && !is_in_range && run->chain.target->bits < 32;
    for (int side = 0; side < 2; side++) {
        if (side < sides && !is_in_range) doubt_results(run, work, corners[side]);
        if (sides == 2 || wraps) convert(run, work->count, corners[side], codes[side]);
    }
    if (sides == 1 && !wraps) memset(codes, 0, CHUNK);
    if (wraps) {
        asim_encoding other = encoding_of(run->chain.target, run->chain.round_mode, !run->encoding.clamps_overflow);
        for (int side = 0; side < 2; side++)
            asim_round_lanes(run->kernel, &other, work->count, corners[side], other_codes + side * CHUNK);
        doubt_range[run->kernel](work->count, corners[0], corners[1], (const uint8_t *)codes[0], (uint8_t *)codes[1],
                                 other_codes, work->doubts);
    }
    uint64_t own_questions = run->chain.divides ? ASKS(DIVIDER) : run->chain.has_offset ? ASKS(MULTIPLY_ADD) : 0;
    asim_settler settler = {
        run->kernel,
        {run->operand_questions | (run->forking.open & own_questions), ASKS(QUANTIZER_OVERFLOW),
         run->forking.open & ASKS(DIVIDER_FLUSH_SIGN), 0},
        run->y.questions,
        lane_questions,
        run};
    bool compares = sides == 2 || wraps;
    asim_settle(&settler, count, compares ? bytes_of(run->chain.target) : 1, codes[0], codes[compares], work->doubts,
                settled);
    run->y.questions = settler.found;
}

void asim_run_chain(asim_chain_run *run, int64_t at, int64_t count)
{
    const asim_chain *chain = &run->chain;
    workspace work;
    work.used = 0;
    work.count = padded_count(count);
    work.has_doubts = false;
    if (run->y.is_mask || !HAS_HOST_FLOATS) doubts_in(&work);
    doubt_operand(run, &work, true, &run->x);
    doubt_operand(run, &work, chain->has_addend, &run->addend);
    doubt_operand(run, &work, chain->has_first, &run->first);
    doubt_operand(run, &work, true, &run->factor);
    doubt_operand(run, &work, chain->has_offset, &run->offset);

    const uint32_t *x = run->x.codes, *factors = run->factor.codes;
    if (chain->has_addend) x = asim_add_lanes(run->kernel, work.count, x, run->addend.codes, fresh(&work));
    if (chain->has_first) x = asim_multiply_lanes(run->kernel, work.count, x, run->first.codes, fresh(&work));
    if (chain->squares_factor) factors = asim_multiply_lanes(run->kernel, work.count, factors, factors, fresh(&work));
    void *y = output_at(run->y.buffer, at, run->y.bytes);
    if (run->y.is_mask) write_mask(run, &work, x, factors, count, (uint8_t *)y);
    else write_codes(run, &work, x, factors, count, y);
}
