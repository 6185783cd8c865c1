"""Faults in the SHLO quantizers. Most repair a quirk that the source has."""

from collections.abc import Callable

import numpy as np

from ascend_sim.calls.fault import GIVEN_SCALE_DROPPED, Fault, with_attrs
from ascend_sim.datapath.fault import after, skipped, ties_away
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import INT8
from ascend_sim.numbers.rounding import add_to_odd, flush, nearest
from ascend_sim.numbers.values import wrap
from ascend_sim.operators.shlo import model as shlo

_EXACT_PRODUCT: Replacements = {shlo.multiply: lambda values, factor, _: values * factor}


def _shlo_rounding(rounding: Callable[[Array], Array]) -> Replacements:
    return {shlo.add_half: lambda product, *_: np.where(np.isfinite(product), rounding(product), product)}


QUANTIZE_FAULTS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "shlo_half_not_rounded",
        "exact ties-away rounding: the sum with one half is not itself rounded",
        _shlo_rounding(ties_away),
    ),
    Fault("shlo_ties_to_even", "ties rounded to even", _shlo_rounding(np.rint)),
    Fault("shlo_truncates", "no half added before truncation", skipped(shlo.add_half)),
    Fault(
        "shlo_half_follows_product",
        "the half takes the product's sign instead of x's",
        {shlo.add_half: lambda product, _, expressed: shlo.add_half.correct(product, product, expressed)},
    ),
    Fault(
        "shlo_fused",
        "the product and the half fused into one rounding",
        {
            **_EXACT_PRODUCT,
            shlo.add_half: lambda product, x, expressed: nearest(add_to_odd(product, (x > 0) - 0.5), expressed),
        },
    ),
    Fault(
        "shlo_sum_does_not_wrap",
        "the sum with the zero point saturates instead of wrapping",
        skipped(shlo.narrow),
    ),
    Fault(
        "shlo_saturates_properly",
        "one clamp, after the zero point",
        {
            shlo.clamp_float: lambda values, *_: values.clip(-(2**40), 2**40),
            shlo.truncate: lambda values, _: np.nan_to_num(values).astype(np.int64),
            **skipped(shlo.narrow),
        },
        recall=with_attrs(on_undefined="x86"),
    ),
    Fault("shlo_last_clamp_missing", "no clamp after the zero point", skipped(shlo.clamp_integer)),
)
DEQUANTIZE_FAULTS = (
    GIVEN_SCALE_DROPPED,
    Fault(
        "shlo_difference_not_rounded",
        "x - zero_point not rounded before the product",
        {shlo.to_expressed: lambda integers, _: integers * 1.0},
    ),
    Fault(
        "shlo_difference_wraps",
        "x - zero_point wraps in 8 bits",
        after(shlo.subtract_zero_point, lambda d, *_: wrap(d, INT8)),
        lambda call: call.plan.storage == INT8,
    ),
    Fault(
        "shlo_subnormals_flushed",
        "subnormal results flushed to zero",
        after(shlo.multiply, lambda y, _, __, expressed: flush(y, expressed)),
    ),
    Fault(
        "shlo_zero_point_added",
        "the zero point added instead of subtracted",
        {shlo.subtract_zero_point: np.add},
    ),
)
