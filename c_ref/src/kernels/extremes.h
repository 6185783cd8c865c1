/* The least and the greatest of a chain's x * first, as `ordered` gives them. A NaN shows in one of the two. */
#ifndef ASIM_KERNELS_EXTREMES_H
#define ASIM_KERNELS_EXTREMES_H

#include "chain.h"
#include "float_lanes.h"

/* Widens one pair by all `count` lanes or, `by_lane`, a pair for each. `profile` says whether a product is flushed. */
void asim_widen_extremes(asim_chain_run *run, const asim_profile *profile, int64_t count, bool by_lane, int32_t *low,
                         int32_t *high);

#endif
