/* The last step of a cast, the Fixpipe and a chain: from float32 codes to the target's. */
#ifndef ASIM_KERNELS_NARROWING_H
#define ASIM_KERNELS_NARROWING_H

#include "groups.h"

typedef struct {
    int32_t limit;               /* the code, less its sign, of an infinity and of an overflow */
    int32_t nan_above, nan_code; /* magnitudes above the first give the second */
    /* Rounding other than to nearest even: what is added below the last place, by sign; 1 to round to odd. */
    uint32_t positive_increment, negative_increment, to_odd;
    bool streams; /* a loop may fetch ahead and store past the cache; the caller ends with asim_end_streaming() */
} asim_narrowing_rules;

typedef void asim_narrowing_loop(asim_narrowing_rules rules, int64_t count, const void *x, void *y);

#ifdef ASIM_X86_KERNELS
asim_narrowing_loop asim_to_e5m2_avx2, asim_to_e4m3_avx2, asim_to_hifloat8_avx2;
asim_narrowing_loop asim_to_e5m2_avx512, asim_to_e4m3_avx512, asim_to_hifloat8_avx512;
void asim_end_streaming(void);
#endif

enum { E4M3_MAX = 0x43E00000, KNOWS_ALL = INT32_MAX };

typedef struct {
    asim_narrowing_loop *first_loop; /* hybrid rounding, to float32 codes; else NULL */
    asim_narrowing_loop *loop;
    asim_narrowing_rules rules;
    int bytes;
    int32_t unknown_from; /* the magnitude from which the encoding departs from what the loops know, or KNOWS_ALL */
} asim_narrowing;

/* To any float format with a sign, up to float32; a 4-bit one must saturate. An integer format has no loop.
 * Hybrid rounding is that of a float32. */
asim_narrowing asim_narrowing_for(int32_t kernel, const asim_readings *readings, const asim_encoding *encoding);

/* x holds padded_count(count) codes, and y takes `count`, which is at most CHUNK if there is a first loop. */
void asim_narrow(const asim_narrowing *narrowing, int64_t count, const void *x, void *y);

#endif
