/* A C model for `ascend-sim sweep`: float32 to bfloat16, not saturating. -DTIES_AWAY plants a bug. */
#include <stddef.h>
#include <stdint.h>

void to_bfloat16(const uint32_t *x, uint16_t *y, size_t count) {
    for (size_t i = 0; i < count; i++) {
#ifdef TIES_AWAY
        uint32_t half = 0x8000;
#else
        uint32_t half = 0x7FFF + (x[i] >> 16 & 1);
#endif
        int is_nan = (x[i] & 0x7FFFFFFF) > 0x7F800000;
        y[i] = is_nan ? 0x7FFF : (uint16_t)((x[i] + half) >> 16);
    }
}
