/* Steps on candidates: if two readings of the open questions give a step different results, both go on to the next.
 * An element that ends with one result is settled. Each step forks on its own, so a divider may err upwards in one step
 * and downwards in the next. With no question open, this is the model itself. */
#ifndef ASIM_CANDIDATES_H
#define ASIM_CANDIDATES_H

#include "format.h"

/* A set of questions has a bit for each ASIM_QUESTION_*. */
#define ASKS(name) (UINT64_C(1) << ASIM_QUESTION_##name)

enum { MOST_CANDIDATES = 128 };

/* Distinct codes, the profile's own first, each with the questions that were answered otherwise on the way to it. */
typedef struct {
    int count;
    uint64_t crowded_out; /* the questions of any that found no room, which leave the element unsettled */
    struct {
        uint64_t code, questions;
    } each[MOST_CANDIDATES];
} asim_candidates;

typedef struct {
    asim_profile profile; /* its readings are changed while a step runs, and then put back */
    uint64_t open;
} asim_forking;

static inline void start_forking(asim_forking *forking, const asim_profile *profile, bool forks)
{
    forking->profile = *profile;
    forking->open = forks ? ~((uint64_t)profile->later.answered_later << 32 | profile->later.answered_chip) : 0;
}

static inline asim_candidates *only(asim_candidates *candidates, uint64_t code)
{
    candidates->count = 1;
    candidates->crowded_out = candidates->each[0].questions = 0;
    candidates->each[0].code = code;
    return candidates;
}

static inline uint64_t own_code(const asim_candidates *candidates) { return candidates->each[0].code; }

/* It must give every NaN the same code, unless it writes an output. */
typedef uint64_t asim_step(const asim_profile *profile, const void *plan, const uint64_t *operands);

/* Runs a step on every choice of its operands' candidates, under every answer to the open ones among `questions`.
 * The operands that it does not take are NULL. Returns `results`, which is none of them. */
asim_candidates *asim_fork(asim_forking *forking, asim_step *step, const void *plan, uint64_t questions,
                           const asim_candidates *a, const asim_candidates *b, const asim_candidates *c,
                           asim_candidates *results);

/* Those that can change the code; 0 if it is settled. */
uint64_t asim_questions_of(const asim_candidates *candidates);

/* The same for an output. An open `nan_question` leaves no NaN settled, even one on which the listed readings agree. */
uint64_t asim_output_questions(const asim_forking *forking, const asim_candidates *codes, const asim_format *format,
                               uint64_t nan_question);

#endif
