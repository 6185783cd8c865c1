"""How the Cube merges a convolution's groups, to fill its fractals."""

import math

from ascend_sim.datapath.accumulate.model import K0, N0
from ascend_sim.datapath.stages import stage

_RESERVED_BUFFER_BYTES = 256


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@stage("conv.groups_per_pack")
def groups_per_pack(groups: int, group_in: int, group_out: int, taps: int, buffer_bytes: int) -> int:
    """E: enough neighbouring groups to fill whole fractals, if their dense filter fits the Unified Buffer twice."""
    merged = min(math.lcm(math.lcm(group_in, K0) // group_in, math.lcm(group_out, N0) // group_out), groups)
    filter_bytes = round_up(merged * group_in, K0) * taps * round_up(merged * group_out, N0)
    return merged if 2 * filter_bytes <= buffer_bytes - _RESERVED_BUFFER_BYTES else 1
