#include "doubts.h"

#include "lanes.h"

INLINED bool lies_within(uint32_t code, int32_t first, int32_t last)
{
    return (uint32_t)(magnitude_of(code) - first) <= (uint32_t)(last - first);
}

FOR_EACH_KERNEL(any_within, (int64_t count, const void *RESTRICT codes, int32_t first, int32_t last, bool *any),
                uint32_t nearest = UINT32_MAX;
                FOR_EACH_LANE(i, count) {
                    uint32_t beyond_first = (uint32_t)(magnitude_of(lane_of(codes, i, 4)) - first);
                    nearest = beyond_first < nearest ? beyond_first : nearest;
                }
                *any = nearest <= (uint32_t)(last - first));

bool asim_find_rare(int32_t kernel, int64_t count, const void *codes, int32_t first, int32_t last, uint8_t *doubts)
{
    bool any;
    any_within[kernel](padded_count(count), codes, first, last, &any);
    if (any)
        FOR_EACH_LANE (i, padded_count(count)) doubts[i] = lies_within(lane_of(codes, i, 4), first, last) ? RARE : 0;
    return any;
}

/* What keeps a lane from being done with. */
INLINED uint8_t pending(uint8_t doubts, uint8_t is_settled, uint8_t unexplained)
{
    return (uint8_t)(doubts & (RARE | (unexplained & (is_settled - 1))));
}

#define COMPARING_LOOP(name, type)                                                                                  \
    FOR_EACH_KERNEL(name,                                                                                           \
                    (int64_t count, const void *RESTRICT a, const void *RESTRICT b, const uint8_t *RESTRICT doubts, \
                     uint8_t unexplained, uint8_t *RESTRICT settled, bool *any_pending),                            \
                    uint8_t any = 0;                                                                                \
                    FOR_EACH_LANE(i, count) {                                                                       \
                        settled[i] = (type)lane_of(a, i, sizeof(type)) == (type)lane_of(b, i, sizeof(type));        \
                        any |= pending(doubts[i], settled[i], unexplained);                                         \
                    }                                                                                               \
                    *any_pending = any)

COMPARING_LOOP(compare8, uint8_t);
COMPARING_LOOP(compare16, uint16_t);
COMPARING_LOOP(compare32, uint32_t);

static uint8_t unexplained_doubts(const asim_settler *settler)
{
    int doubts = 0;
    for (int kind = 0; kind < DOUBT_KINDS; kind++) doubts |= ((settler->suspects[kind] & ~settler->found) != 0) << kind;
    return (uint8_t)doubts;
}

void asim_settle(asim_settler *settler, int64_t count, int bytes, const void *first_corners, const void *second_corners,
                 const uint8_t *doubts, uint8_t *settled)
{
    uint8_t spare[CHUNK], *flags = count % GROUP ? spare : settled, unexplained = unexplained_doubts(settler);
    bool any_pending;
    (bytes == 1 ? compare8 : bytes == 2 ? compare16 : compare32)[settler->kernel](
        padded_count(count), first_corners, second_corners, doubts, unexplained, flags, &any_pending);
    for (int64_t i = 0; any_pending && i < count; i++)
        if (pending(doubts[i], flags[i], unexplained)) {
            record_questions(settler->questions_of(settler->context, i), flags, i, &settler->found);
            unexplained = unexplained_doubts(settler);
        }
    if (flags == spare) memcpy(settled, spare, (size_t)count);
}
