/* Which calls of QuantBatchMatmulV3 exist. */
#ifndef ASIM_QUANT_MATMUL_ROUTE_H
#define ASIM_QUANT_MATMUL_ROUTE_H

#include "../arguments.h"

/* Against the header's table of paths. */
asim_status asim_check_quant_matmul(const asim_profile *profile, const asim_quant_matmul_config *config);

static inline bool has_integer_operands(const asim_quant_matmul_config *config)
{
    return is_among(config->x1_dtype, DTYPE(INT8) | DTYPE(INT4));
}

#endif
