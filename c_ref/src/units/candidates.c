#include "candidates.h"

#include <stddef.h>

#include "../questions.h"

#define PLACE(part, field, count) {offsetof(asim_profile, part.field), count},

static const struct {
    size_t offset;
    int32_t readings;
} places[] = {FOR_EACH_NUMBERED_QUESTION(PLACE)};

/* One step on one choice of operands. */
typedef struct {
    asim_forking *forking;
    asim_step *step;
    const void *plan;
    uint64_t operands[3];
    asim_candidates found; /* here a code comes once for each least set of questions that gives it */
} trial;

static void append(asim_candidates *candidates, uint64_t code, uint64_t questions)
{
    if (candidates->count == MOST_CANDIDATES) {
        candidates->crowded_out |= questions;
        return;
    }
    candidates->each[candidates->count].code = code;
    candidates->each[candidates->count++].questions = questions;
}

static void merge(asim_candidates *candidates, uint64_t code, uint64_t questions)
{
    int i = 0;
    while (i < candidates->count && candidates->each[i].code != code) i++;
    if (i == candidates->count) append(candidates, code, questions);
    else if (i) candidates->each[i].questions |= questions;
}

/* Tries every other answer to each of the questions that are `left` of those `changed`. */
static void try_answers(trial *run, uint64_t changed, uint64_t left)
{
    asim_profile *profile = &run->forking->profile;
    if (!left) {
        uint64_t code = run->step(profile, run->plan, run->operands);
        for (int i = 0; i < run->found.count; i++)
            if (run->found.each[i].code == code && !(run->found.each[i].questions & ~changed)) return;
        append(&run->found, code, changed);
        return;
    }
    int question = top_bit(left);
    int32_t *answer = (int32_t *)(void *)((char *)profile + places[question].offset), own = *answer;
    for (*answer = 0; *answer < places[question].readings; ++*answer)
        if (*answer != own) try_answers(run, changed, left ^ UINT64_C(1) << question);
    *answer = own;
}

/* The subsets are counted upwards, so each comes after its own. */
static void try_subsets(trial *run, uint64_t questions)
{
    only(&run->found, run->step(&run->forking->profile, run->plan, run->operands));
    for (uint64_t changed = 0; (changed = (changed - questions) & questions) != 0;) try_answers(run, changed, changed);
}

asim_candidates *asim_fork(asim_forking *forking, asim_step *step, const void *plan, uint64_t questions,
                           const asim_candidates *a, const asim_candidates *b, const asim_candidates *c,
                           asim_candidates *results)
{
    static const asim_candidates absent = {1, 0, {{0, 0}}};
    if (!b) b = &absent;
    if (!c) c = &absent;
    trial run;
    run.forking = forking;
    run.step = step;
    run.plan = plan;
    results->count = 0;
    results->crowded_out = a->crowded_out | b->crowded_out | c->crowded_out;
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++)
            for (int k = 0; k < c->count; k++) {
                uint64_t earlier = a->each[i].questions | b->each[j].questions | c->each[k].questions;
                run.operands[0] = a->each[i].code;
                run.operands[1] = b->each[j].code;
                run.operands[2] = c->each[k].code;
                try_subsets(&run, questions & forking->open);
                results->crowded_out |= run.found.crowded_out;
                for (int n = 0; n < run.found.count; n++)
                    merge(results, run.found.each[n].code, earlier | run.found.each[n].questions);
            }
    return results;
}

uint64_t asim_questions_of(const asim_candidates *candidates)
{
    uint64_t questions = candidates->crowded_out;
    for (int i = 1; i < candidates->count; i++) questions |= candidates->each[i].questions;
    return questions;
}

uint64_t asim_output_questions(const asim_forking *forking, const asim_candidates *codes, const asim_format *format,
                               uint64_t nan_question)
{
    nan_question &= forking->open;
    for (int i = 0; nan_question && i < codes->count; i++)
        if (is_nan(asim_decode(format, codes->each[i].code))) return asim_questions_of(codes) | nan_question;
    return asim_questions_of(codes);
}
