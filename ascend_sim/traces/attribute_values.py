"""The values that an attribute may have, by its name, for a dump that does not record it.

A value that an operator refuses does no harm here. An attribute that is not here is always asked for.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ascend_sim.calls.call import TensorType
from ascend_sim.chips.chip import Chip

_FLAGS = ("saturate", "relu", "sqrt_mode", "is_symmetrical", "transpose_x1", "transpose_x2")
_ALL_VALUES: dict[str, Sequence[Any]] = {
    **dict.fromkeys(_FLAGS, (False, True)),
    "round_mode": ("rint", "round", "floor", "ceil", "trunc", "odd", "hybrid", 0, 1),
    "hf32": (None, "rint", "round"),
    "quant_mode": ("pertoken", "perchannel", "pertensor"),
    "data_format": ("NCDHW", "NDHWC"),
    "pad_mode": ("SPECIFIC", "VALID", "SAME", "SAME_UPPER", "SAME_LOWER"),
    "scale_alg": (0, 1, 2),
    "blocksize": range(32, 1025, 32),
    "offset_x": (0, -128, 127),  # A sum is linear in it, so what both ends give, every value gives.
    "group_size": (0, *(m << 32 | n << 16 | k for m, n, k in itertools.product((1, 128), (1, 128), (32, 128)))),
    "scale_order": (None,),  # The device has no such attribute, and an open question covers both orders.
}
# These have too many values to try. The few here only show whether a call takes notice of the attribute at all.
WITNESSES: dict[str, Sequence[Any]] = {
    "min_scale": (0.0, 1.0),
    "max_low_bound": (0.0, 1.0),
    "dst_type_max": (0.0, 7.0, 15.0),
    "deq_scale": (None, 1.0, 2.0),
}


def names_the_output_type(name: str) -> bool:
    return bool(re.search("(dtype|dst_type)$", name))


def values_of(name: str, inputs: Mapping[str, TensorType], chip: Chip) -> Sequence[Any] | None:
    first, *others = (tensor.shape for tensor in inputs.values())
    match name:
        case "axis":
            return range(-1, -max(len(first), 1) - 1, -1)
        case "groups":
            quotients = {size // part for size in first for shape in others[:1] for part in shape if 0 < part <= size}
            return sorted({1} | quotients)
        case "row_block_size":
            return chip.features.block_quant.row_block_sizes
        case "col_block_size":
            return chip.features.block_quant.col_block_sizes
    return _ALL_VALUES.get(name) or WITNESSES.get(name)
