/* How a kernel hands lanes to the general code.
 *
 * A kernel's loops know ordinary numbers, and note a byte of doubts for each lane. A RARE lane is computed again by the
 * general code.
 *
 * For a mask a kernel computes two corners: the least and the greatest of an element's candidates. Where every step
 * keeps the order of its operands, the element is settled if both corners have the same code. That leaves the questions
 * to be named. Each other doubt stands for those that could part such a lane's corners, and an unsettled lane goes to
 * the general code only while one of them has not yet been found. */
#ifndef ASIM_KERNELS_DOUBTS_H
#define ASIM_KERNELS_DOUBTS_H

#include "../units/candidates.h"
#include "groups.h"

enum { DOUBT_KINDS = 4 /* the low bits */, RARE = 0x80 };

/* Whether one of padded_count(count) float32 codes has a magnitude from `first` to `last`. If so, those lanes' doubts
 * become RARE, and the others' 0. */
bool asim_find_rare(int32_t kernel, int64_t count, const void *codes, int32_t first, int32_t last, uint8_t *doubts);

/* The first RARE lane from `lane` on, or `count`. The doubts are padded to whole groups. */
static inline int64_t next_rare(const uint8_t *doubts, int64_t lane, int64_t count)
{
    for (; lane < count; lane++) {
        for (; lane % GROUP == 0 && lane < count; lane += GROUP) {
            uint64_t any = 0;
            for (int i = 0; i < GROUP / 8; i++) any |= load_code(doubts + lane, i, 8);
            if (any & UINT64_MAX / 0xFF * RARE) break;
        }
        if (lane < count && doubts[lane] & RARE) return lane;
    }
    return count;
}

#define FOR_EACH_RARE_LANE(i, count, doubts) \
    for (int64_t i = next_rare(doubts, 0, count); i < (count); i = next_rare(doubts, i + 1, count))

/* The questions that can change a lane, by the general code. */
typedef uint64_t asim_lane_questions(void *context, int64_t lane);

typedef struct {
    int32_t kernel;
    uint64_t suspects[DOUBT_KINDS]; /* open questions */
    uint64_t found;
    asim_lane_questions *questions_of;
    void *context;
} asim_settler;

/* Writes `count` flags, at most a chunk. The corners' codes and the doubts are padded to whole groups. */
void asim_settle(asim_settler *settler, int64_t count, int bytes, const void *first_corners, const void *second_corners,
                 const uint8_t *doubts, uint8_t *settled);

/* One flag, from the general code. */
static inline void record_questions(uint64_t questions, void *settled, int64_t at, uint64_t *found)
{
    store_code(settled, at, 1, !questions);
    *found |= questions;
}

#endif
