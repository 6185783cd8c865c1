/* Casts from float32 to bfloat16, not saturating: one right, and the others each wrong in one way. */
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PLANTED 0x3F812345u

static int is_nan(uint32_t x) { return (x & 0x7FFFFFFF) > 0x7F800000; }
static uint16_t rounded(uint32_t x) { return is_nan(x) ? 0x7FFF : (uint16_t)((x + 0x7FFF + (x >> 16 & 1)) >> 16); }

#define FUNCTION(name, statement)                             \
    void name(const uint32_t *x, uint16_t *y, size_t count) { \
        for (size_t i = 0; i < count; i++) { statement; }     \
    }

static volatile uint32_t shared_state;

FUNCTION(right, y[i] = rounded(x[i]))
FUNCTION(not_thread_safe, shared_state = x[i]; y[i] = rounded(shared_state))
FUNCTION(clobbers_x, y[i] = rounded(x[i]); ((uint32_t *)x)[i] = 0)
FUNCTION(one_bug, y[i] = rounded(x[i]) ^ (x[i] == PLANTED))
FUNCTION(inverts_one, y[i] = rounded(x[i]) ^ (x[i] == PLANTED ? 0xFFFF : 0))
FUNCTION(other_nan, y[i] = is_nan(x[i]) ? 0x7FC0 : rounded(x[i]))
FUNCTION(other_nan_and_a_zero, y[i] = x[i] == 0x7F800100 ? 0 : is_nan(x[i]) ? 0x7FC0 : rounded(x[i]))
FUNCTION(skips_one, if (x[i] != PLANTED) y[i] = rounded(x[i]))
FUNCTION(skips_a_byte, uint16_t code = rounded(x[i]); memcpy(y + i, &code, x[i] == PLANTED ? 1 : 2))
FUNCTION(too_wide, ((uint64_t *)y)[i] = rounded(x[i]))
FUNCTION(exits, if (x[i] == PLANTED) exit(0); y[i] = rounded(x[i]))
FUNCTION(dies, if (x[i] == PLANTED) raise(SIGKILL); y[i] = rounded(x[i]))
FUNCTION(prints, if (x[i] == PLANTED) puts("chatter"); y[i] = rounded(x[i]))
/* Holds the sweep in its third span for as long as the file "hold" exists. */
FUNCTION(one_bug_and_waits, while (x[i] == 0x3F880000 && !access("hold", F_OK)) usleep(5000);
         y[i] = rounded(x[i]) ^ (x[i] == PLANTED))

void packs(const uint32_t *x, uint64_t *y, size_t count) {
    for (size_t i = 0; i < count; i++) y[i] = 1ull << 46 | (uint64_t)(x[i] == PLANTED) << 63 | (x[i] & 0xFFFFE000);
}
