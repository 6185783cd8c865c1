"""The element-wise operators as streams: what a block under test is given with each element."""

from collections.abc import Mapping
from typing import Any

from ascend_sim.operators import OPERATORS

# The Cast instruction's own enumeration.
ROUND_MODES = {"rint": 1, "floor": 2, "ceil": 3, "round": 4, "trunc": 5, "odd": 6, "hybrid": 7}
PORTS = {name: kit.op.ports for name, kit in OPERATORS.items() if kit.op.ports}


def mode_values(op: str, attrs: Mapping[str, Any], type_numbers: Mapping[str, int]) -> dict[str, int]:
    """The value of every mode port, for a validated case whose tensors have these GE dtype numbers."""
    values = {**attrs, **{f"{name}_type": number for name, number in type_numbers.items()}}
    values["scaled"] = "scale" in type_numbers
    if not isinstance(attrs["round_mode"], int):
        values["round_mode"] = ROUND_MODES[attrs["round_mode"] or "rint"]
    return {name: int(values[name]) for name in (*PORTS[op].modes, *PORTS[op].type_modes)}
