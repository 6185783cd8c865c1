"""Knowing the filter files of sets from commit 0589cbc, which left groups apart if a pack overran the chip's buffer.

Such a file may have the size and even the shape of the right layout. Its padding is zero, which tells them apart.
"""

import math

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.datapath.accumulate.packs import groups_per_pack
from ascend_sim.numbers.dtypes import Array
from ascend_sim.vectors.layouts import Blocking, Logical, blocking_for


def refuse_unmerged(storage: Array, unmerged: Blocking, tensor: Logical, *, even_in_doubt: bool) -> None:
    """There is doubt if the filter is so sparse that both readings find only zeros in their padding, and differ."""
    if storage.shape not in (unmerged.storage_shape, (math.prod(unmerged.storage_shape),)):
        return
    merged, verb = blocking_for(unmerged.layout, tensor), "are"
    if storage.shape in (merged.storage_shape, (math.prod(merged.storage_shape),)):
        nonzero, apart, packed = np.count_nonzero(storage), unmerged.unpack(storage), merged.unpack(storage)
        if np.count_nonzero(apart) < nonzero or np.array_equal(apart, packed):
            return
        if np.count_nonzero(packed) == nonzero:
            groups, outputs, inputs, *kernel = merged.grouped
            buffer_bytes = tensor.chip.features.unified_buffer_bytes
            if not even_in_doubt or groups_per_pack(groups, inputs, outputs, math.prod(kernel), buffer_bytes) > 1:
                return
            verb = "may be"
    raise InvalidArgument(
        f"its groups {verb} stored one by one, in the old layout that earlier sets have for large filters, where the "
        f"device packs {merged.groups_per_pack} together in {list(merged.storage_shape)}; "
        "give the filter in row-major order, as in the set's filter.bin"
    )
