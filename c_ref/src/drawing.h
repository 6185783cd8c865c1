/* The inner loops of the Python package's random stimulus, whose stimulus/ folder says what each means. They are no
 * part of the library's interface, and check no argument. Each maps `count` aligned elements of x to those of y. */
#ifndef ASIM_DRAWING_H
#define ASIM_DRAWING_H

#include <stdint.h>

/* BEGIN DECLARATIONS */

/* x holds indices. */
void asimpy_bits(int64_t count, const uint64_t *x, uint64_t *y, uint64_t key);
void asimpy_below(int64_t count, const uint64_t *x, uint64_t *y, uint64_t key, const uint64_t *bounds,
                  int bound_stride);
/* Whether the top 53 bits are less than `threshold`. */
void asimpy_chance(int64_t count, const uint64_t *x, uint8_t *y, uint64_t key, uint64_t threshold);

/* x holds random bits. `pieces` has the start and the rise of each straight piece, side by side. */
void asimpy_normal(int64_t count, const uint64_t *x, double *y, const double *pieces, int64_t first_knot,
                   int within_bits);

/* x + first counts float64 codes away from `floor`, on either side of zero. `flips` may be NULL. */
void asimpy_counted(int64_t count, const uint64_t *x, uint64_t *y, int64_t first, int64_t floor, int are_negative,
                    const uint8_t *flips);

/* x holds float64 codes. */
void asimpy_nearest_float32(int64_t count, const uint64_t *x, uint32_t *y);
void asimpy_look_up(int64_t count, const uint64_t *x, uint16_t *y, int shift, int64_t least, int64_t greatest,
                    const uint32_t *table);

/* END DECLARATIONS */

#endif
