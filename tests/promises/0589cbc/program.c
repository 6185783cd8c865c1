#include <stdio.h>

#include "ascend_sim.h"
#include "chip.h"

int main(void)
{
    const asim_fixpipe_config relu = {ASIM_FLOAT32, ASIM_FLOAT16, 1, ASIM_RINT, 1, 0};
    const uint8_t a[] = {0x6C, 0x3C}; /* 4096 and 1 in float8_e5m2 */
    const uint8_t b[] = {0x6C, 0x40}; /* 4096 and 2 */
    uint32_t y, quotient, sum;
    asim_chip builtin;

    if (asim_builtin_chip(ASIM_ASCEND950, &builtin) || builtin.readings.divider != ASIM_DIVIDER_NEAREST) return 1;
    if (asim_fixpipe_one(&CHIP, &relu, 0x7FC00000, 0x3F800000, &y)) return 1;
    if (asim_divide(&CHIP, 0x3F800000, 0x40400000, &quotient)) return 1;
    if (asim_dot(&CHIP, ASIM_FLOAT8_E5M2, ASIM_FLOAT8_E5M2, 2, a, b, 0, &sum)) return 1;
    printf("%04x %08x %08x\n", (unsigned)y, (unsigned)quotient, (unsigned)sum);
    return 0;
}
