"""Functional coverage: the corners of each operator, and which of them a call's data reach.

Each module has `reachable(op, chip)`, the names of all the bins that some call can hit, and `hit(call)`.
"""

import importlib
from types import ModuleType
from typing import Any

from ascend_sim.chips import Chip
from ascend_sim.ops import Call
from ascend_sim.stimulus.directed import MODULES


def reachable_bins(op: str, chip: Chip) -> list[str]:
    return list(_module(op).reachable(op, chip))


def hit_bins(call: Call[Any]) -> set[str]:
    return set(_module(call.op.name).hit(call))


def _module(op: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{MODULES[op]}")
