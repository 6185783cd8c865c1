"""The element-wise operators as streams: what a block under test is given with each element."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# The Cast instruction's own enumeration.
ROUND_MODES = {"rint": 1, "floor": 2, "ceil": 3, "round": 4, "trunc": 5, "odd": 6, "hybrid": 7}


@dataclass(frozen=True)
class Ports:
    """Each name is a port `in_NAME`, and the modes come with their widths."""

    inputs: tuple[str, ...]
    modes: Mapping[str, int]
    type_modes: Mapping[str, int]  # only for a block that serves several types
    fixed_bits: Mapping[str, int]  # the tensors whose width no case changes


PORTS = {
    "cast": Ports(("x",), {"round_mode": 3, "saturate": 1}, {"x_type": 6, "y_type": 6}, {}),
    "trans_quant_param_v2": Ports(("scale", "offset"), {"round_mode": 1}, {}, {"scale": 32, "offset": 32, "y": 64}),
    "fixpipe": Ports(
        ("acc", "scale"),
        {"relu": 1, "saturate": 1},
        {"acc_type": 6, "y_type": 6, "scaled": 1, "round_mode": 3},
        {"acc": 32, "scale": 64},
    ),
}


def mode_values(op: str, attrs: Mapping[str, Any], type_numbers: Mapping[str, int]) -> dict[str, int]:
    """The value of every mode port, for a validated case whose tensors have these GE dtype numbers."""
    values = {**attrs, **{f"{name}_type": number for name, number in type_numbers.items()}}
    values["scaled"] = "scale" in type_numbers
    if op != "trans_quant_param_v2":
        values["round_mode"] = ROUND_MODES[attrs["round_mode"] or "rint"]
    return {name: int(values[name]) for name in (*PORTS[op].modes, *PORTS[op].type_modes)}
