#include "group.h"

asim_spread asim_spread_over(int32_t rank, const int64_t *shape, uint64_t axes)
{
    asim_spread spread = {rank, shape, axes, 1, 1};
    for (int axis = 0; axis < rank; axis++) {
        spread.elements = size_product(spread.elements, shape[axis]);
        if (axes >> axis & 1) spread.parameters = size_product(spread.parameters, shape[axis]);
    }
    return spread;
}

int64_t asim_parameter_index(const asim_spread *spread, int64_t element)
{
    int64_t index = 0, stride = 1;
    for (int axis = spread->rank - 1; stride < spread->parameters; axis--) {
        if (spread->axes >> axis & 1) {
            index += element % spread->shape[axis] * stride;
            stride *= spread->shape[axis];
        }
        element /= spread->shape[axis];
    }
    return index;
}
