"""The operators as streams: the modes that a block under test is given beside its data."""

from collections.abc import Mapping
from typing import Any

from ascend_sim.calls.interfaces import ROUND_MODES, GroupPorts
from ascend_sim.numbers.formats import Format
from ascend_sim.operators import OPERATORS

PORTS = {name: kit.op.ports for name, kit in OPERATORS.items() if kit.op.ports}
# Those that get a SystemVerilog bench, and not only scoreboards.
BENCHED = {name: ports for name, ports in PORTS.items() if not isinstance(ports, GroupPorts)}
K_BITS = 256  # of one row of a, or one column of b, in one beat of the Cube


def mode_values(op: str, attrs: Mapping[str, Any], formats: Mapping[str, Format]) -> dict[str, int]:
    """The value of every mode port, for a validated case whose tensors have these formats."""
    ports = PORTS[op]
    values = ports.settings(attrs, formats) | {f"{name}_type": fmt.ge_number for name, fmt in formats.items()}
    return {name: _number(values[name]) for name in (*ports.modes, *ports.type_modes)}


def _number(value: int | str | None) -> int:
    return int(value) if isinstance(value, int) else ROUND_MODES[value or "rint"]
