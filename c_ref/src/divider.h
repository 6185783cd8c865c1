/* The vector unit's float32 divider. */
#ifndef ASIM_DIVIDER_H
#define ASIM_DIVIDER_H

#include "number.h"

/* The operands and the result are float32 values. */
asim_number asim_device_quotient(const asim_chip *chip, asim_number numerator, asim_number divisor);

#endif
