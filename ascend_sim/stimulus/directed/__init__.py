"""Directed cases, derived from the formats and operators. Each module's `cases(chip)` goes from simple to hard."""

import importlib
from collections.abc import Iterable

from ascend_sim.chips import Chip
from ascend_sim.profiles import base_of
from ascend_sim.stimulus.recipe import Recipe

# The name of an operator's module, here and in stimulus.bins.
MODULES = {
    "cast": "casting",
    "trans_quant_param_v2": "packing",
    "fixpipe": "dequant",
    "mmad": "cube",
    "dynamic_block_quant": "block_quant",
    "quant_conv3d": "conv",
    "shlo.quantize": "shlo",
    "shlo.dequantize": "shlo",
    "ngraph.quantize": "ngraph",
    "ngraph.dequantize": "ngraph",
}


def directed_cases(ops: Iterable[str], chip: Chip) -> list[Recipe]:
    """Settled cases come first. The inputs follow the chip's features alone, so a dump outlives a change of profile."""
    wanted = list(ops)
    modules = (importlib.import_module(f"{__name__}.{name}") for name in dict.fromkeys(map(MODULES.get, wanted)))
    recipes = [recipe for module in modules for recipe in module.cases(base_of(chip)) if recipe.op in wanted]
    return sorted(recipes, key=lambda recipe: not recipe.settled)
