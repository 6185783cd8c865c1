"""The operators, each family in its own folder. Everything above this package finds them in OPERATORS."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.call import Call
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.settling import masks
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike, base_of
from ascend_sim.numbers.dtypes import Array
from ascend_sim.operators import (
    cast,
    dequant,
    dynamic_block_quant,
    dynamic_quant,
    fixpipe,
    microscaling,
    mmad,
    mmad_mx,
    ngraph,
    quant_batch_matmul,
    quant_conv3d,
    shlo,
    static_quant,
    trans_quant_param_v2,
)
from ascend_sim.operators.kit import Kit
from ascend_sim.stimulus.recipe import Recipe

# An operator's probes may depend on the answers to those of an earlier one.
_KITS = (
    cast.KIT,
    trans_quant_param_v2.KIT,
    fixpipe.KIT,
    mmad.KIT,
    dynamic_block_quant.KIT,
    quant_conv3d.KIT,
    *dynamic_quant.KITS,
    *static_quant.KITS,
    *dequant.KITS,
    *microscaling.KITS,
    *mmad_mx.KITS,
    *quant_batch_matmul.KITS,
    *shlo.KITS,
    *ngraph.KITS,
)
OPERATORS = {kit.op.name: kit for kit in _KITS}


def find_kit(name: object) -> Kit | None:
    """By our name or the vendor's. Letter case and underscores do not count, so DynamicBlockQuant is found."""
    letters = _letters(name) if isinstance(name, str) else None
    return next((kit for kit in OPERATORS.values() if letters in _spellings(kit.op)), None)


@functools.cache
def _spellings(op: Operator[Any]) -> set[str]:
    return set(map(_letters, (op.name, *op.vendor_names)))


def _letters(name: str) -> str:
    return name.strip().lower().replace("_", "")


def kit_named(name: str) -> Kit:
    if (kit := find_kit(name)) is None:
        raise not_one_of("the operator", name, OPERATORS)
    return kit


def operator_named(name: str) -> Operator[Any]:
    return kit_named(name).op


def bind(op: str, inputs: Mapping[str, Any], attrs: Mapping[str, Any], chip: ChipLike = "ascend950") -> Call[Any]:
    return operator_named(op).bind(inputs, attrs, chip)


def directed_cases(ops: Iterable[str], chip: Chip) -> list[Recipe]:
    """Settled cases come first. The inputs follow the chip's features alone, so a dump outlives a change of profile."""
    wanted = list(ops)
    families = dict.fromkeys(OPERATORS[name].cases for name in wanted)
    recipes = [recipe for cases in families for recipe in cases(base_of(chip)) if recipe.op in wanted]
    return sorted(recipes, key=lambda recipe: not recipe.settled)


def settled(
    op_name: str, /, *inputs: Array | None, chip: ChipLike = "ascend950", backend: str | None = None, **attrs: Any
) -> dict[str, Array]:
    """For each output of this call, a bool array that is True where no open question can change the element."""
    op = operator_named(op_name)
    if len(inputs) > len(op.input_names):
        raise InvalidArgument(f"{op.name} got {len(inputs)} inputs; allowed: {', '.join(op.input_names)}")
    tensors = dict(zip(op.input_names, inputs, strict=False))
    for name in op.input_names[len(inputs) :]:
        tensors[name] = attrs.pop(name, None)
    call = bind(op.name, tensors, attrs, chip)
    if "on_undefined" in op.attribute_help:
        call.run(backend)  # An undefined result is refused here as it is by the operator.
    return {name: np.asarray(~mask.open) for name, mask in masks(call, backend).items()}
