"""Faults in DynamicBlockQuant."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.calls.fault import Fault, Site, has_float8, with_attrs, writes
from ascend_sim.datapath.alu.faults import KEEPS_SUBNORMALS, times_reciprocal
from ascend_sim.datapath.fault import after, before, skipped
from ascend_sim.datapath.group.faults import SKIPS_SPECIALS
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, INT8, Format
from ascend_sim.numbers.rounding import leading_power, nearest
from ascend_sim.operators.dynamic_block_quant import model as stages

_NEIGHBOURS = {"previous_column": (1, -1), "next_column": (-1, -1), "previous_row": (1, -2), "next_row": (-1, -2)}


def _capped(call: Call[Any]) -> bool:
    return call.plan.min_scale_bits != 0


def _scaled_as_neighbour(shift: int, axis: int) -> Callable[[Site], Replacements]:
    def replacements(site: Site) -> Replacements:
        plan, x = site.whole.plan, site.whole.codes("x")
        if not site.memo:
            magnitudes = stages.magnitude_bits.correct(x, plan.source)
            maxima = stages.block_maximum.correct(magnitudes, plan.block(x.ndim))
            site.memo["maxima"] = np.roll(maxima, shift, axis)
        maxima = site.memo["maxima"][site.piece.boxes["scale"]]
        own_scale = site.piece.call.run()["scale"]
        return {
            stages.block_maximum: lambda *_: maxima,
            stages.write_scale: lambda *_: own_scale,
        }

    return replacements


def _misplaced(name: str, shift: int, axis: int) -> tuple[Fault, Fault]:
    words = name.replace("_", " ")
    return (
        Fault(
            f"scaled_by_{name}",
            f"each block of y uses the scale of the {words} of blocks",
            _scaled_as_neighbour(shift, axis),
        ),
        Fault(
            f"scale_output_from_{name}",
            f"the scale output alone is rotated: each entry is that of the {words}",
            garble=lambda _, outputs: {"scale": np.roll(outputs["scale"], shift, axis)},
        ),
    )


def _full_scale(value: float) -> Replacements:
    full_scale = np.array([value])
    return {
        stages.divide_maximum: lambda amax, _, *rest: stages.divide_maximum.correct(amax, full_scale, *rest),
        stages.invert_maximum: lambda amax, _, *rest: stages.invert_maximum.correct(amax, full_scale, *rest),
        stages.multiply_maximum: lambda amax, _: stages.multiply_maximum.correct(
            amax, nearest(1 / full_scale, FLOAT32)
        ),
    }


def _via(fmt: Format) -> Fault:
    return Fault(
        f"quotient_via_{fmt}",
        f"quotient rounded via {fmt}",
        before(stages.convert, lambda q, _: nearest(q, fmt)),
    )


def _eight_decimals(q: Array, _: Format) -> Array:
    """As NumPy's round does it in float32."""
    return np.where(np.abs(q) < 2**24, nearest(np.rint(nearest(q * 1e8, FLOAT32)) / 1e8, FLOAT32), q)


_EIGHT_DECIMALS = before(stages.convert, _eight_decimals)
FAULTS = (
    Fault(
        "block_scale_dropped",
        "the scale dropped: the elements are converted as they are",
        {**skipped(stages.divide_elements), **skipped(stages.multiply_elements)},
    ),
    *(fault for name, where in _NEIGHBOURS.items() for fault in _misplaced(name, *where)),
    Fault(
        "scale_output_inverted",
        "the scale output is F / amax",
        before(stages.write_scale, lambda scale, *_: nearest(1 / scale, FLOAT32)),
    ),
    Fault(
        "scale_via_bfloat16",
        "the scale rounded to bfloat16",
        after(stages.divide_maximum, lambda scale, *_: nearest(scale, BFLOAT16)),
    ),
    Fault(
        "scale_power_of_two",
        "the scale cut to a power of two",
        after(stages.divide_maximum, lambda scale, *_: np.where(np.isfinite(scale), leading_power(scale), scale)),
    ),
    Fault(
        "zero_block_scale_one",
        "an all-zero block gets the scale 1",
        before(stages.write_scale, lambda scale, amax, *_: np.where(amax == 0, 1.0, scale)),
    ),
    Fault("int8_full_scale_128", "a block's maximum maps to 128 instead of 127", _full_scale(128.0), writes(INT8)),
    Fault(
        "e4m3_full_scale_240",
        "a block's maximum maps to 240 instead of 448",
        _full_scale(240.0),
        writes(E4M3),
    ),
    Fault("min_scale_ignored", "min_scale ignored", applies=_capped, recall=with_attrs(min_scale=0.0)),
    Fault(
        "min_scale_as_floor",
        "min_scale used as a floor on the scale, not its reciprocal as a cap",
        {stages.divide_cap: lambda _, min_scale, *__: min_scale, stages.apply_cap: np.maximum},
        _capped,
    ),
    Fault(
        "cap_applied_to_infinity",
        "the cap also applies to an infinite scale",
        {stages.apply_cap: np.minimum},
        _capped,
    ),
    Fault(
        "dst_type_max_ignored",
        "dst_type_max ignored, as in the vendor's script",
        applies=lambda call: bool(call.attrs["dst_type_max"]),
        recall=with_attrs(dst_type_max=0.0),
    ),
    *map(_via, (FLOAT16, BFLOAT16)),
    Fault(
        "script_eight_decimals",
        "vendor's script: the quotient rounded to 8 decimals first",
        _EIGHT_DECIMALS,
        has_float8,
    ),
    Fault(
        "script_block_quant",
        "vendor's script: no inf or NaN in the maximum, subnormals kept, 8 decimals, no dst_type_max",
        {**SKIPS_SPECIALS, **KEEPS_SUBNORMALS, **_EIGHT_DECIMALS},
        has_float8,
        recall=with_attrs(dst_type_max=0.0),
    ),
    Fault(
        "reciprocal_for_elements",
        "x multiplied by the scale's reciprocal instead of divided",
        {stages.divide_elements: times_reciprocal},
        question="divider",
    ),
    Fault(
        "reciprocal_for_scale",
        "amax multiplied by 1 / F instead of divided",
        {stages.divide_maximum: times_reciprocal},
        question="divider",
    ),
    Fault(
        "script_cap_in_float64",
        "vendor's script: 1 / min_scale formed before min_scale is narrowed to float32",
        lambda site: {
            stages.divide_cap: lambda *_: nearest(1 / np.array([float(site.whole.attrs["min_scale"])]), FLOAT32)
        },
        lambda call: _capped(call) and call.chip.features.block_quant.method == "divide",
        question="divider",
    ),
    Fault(
        "script_a2_divides_for_scale",
        "vendor's Atlas A2 script: the scale is a quotient, not a product with 1 / 127",
        {stages.multiply_maximum: lambda amax, _: nearest(amax / INT8.integer_range[1], FLOAT32)},
    ),
    Fault(
        "scale_transposed",
        "the scale output transposed",
        garble=lambda _, outputs: {"scale": outputs["scale"].swapaxes(-1, -2).reshape(outputs["scale"].shape)},
    ),
)
