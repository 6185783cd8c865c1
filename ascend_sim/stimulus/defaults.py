"""Each operator's default stimulus: inputs whose outputs are varied, defined, and neither mostly zero nor saturated."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ascend_sim.dtypes import format_of
from ascend_sim.formats import E4M3, FLOAT16, HIFLOAT8, INT4, INT8, UINT8, Format
from ascend_sim.ops import Call
from ascend_sim.stimulus.distributions import Bits, Integers, LogUniform, Normal, Uniform
from ascend_sim.stimulus.numbers import magnitudes, special_codes
from ascend_sim.stimulus.planting import PlantedAtRate
from ascend_sim.stimulus.scale_words import GREATEST_SCALE, LEAST_SCALE, ScaleWords
from ascend_sim.stimulus.sizing import Moments, dot_product_rms, moments
from ascend_sim.stimulus.source import Source

# The rms to aim at in an output type. Scales vary around it, so the top of the range is reached now and then.
_OUTPUT_RMS = {INT4: 3.0, INT8: 40.0, UINT8: 40.0, E4M3: 32.0, HIFLOAT8: 4.0}
_WIDE_OUTPUT_RMS = 1000.0  # twice this at 8.3 sigma, the end of Normal's tail, still fits int16 and float16
_OFFSETS = {INT8: (-20, 20), UINT8: (108, 148)}


@dataclass(frozen=True)
class Case:
    """A validated call, and the stimulus of the inputs that have one already."""

    call: Call[Any]
    chosen: Mapping[str, Source]

    @property
    def target(self) -> Format:
        return self.call.outputs["y"].format

    def format(self, name: str) -> Format:
        return format_of(self.call.inputs[name])

    def default(self, name: str) -> Source:
        return _DEFAULTS[self.call.op.name][name](self, self.format(name))

    def source(self, name: str) -> Source:
        return self.chosen[name] if name in self.chosen else self.default(name)

    def moments(self, name: str) -> Moments:
        return moments(self.source(name), self.format(name), self.call.inputs[name].size)

    def rms(self, name: str) -> float:
        """1 for an input with nothing to measure, so that it can divide."""
        return self.moments(name).rms or 1.0


def _cast_source(case: Case, fmt: Format) -> Source:
    """The binades of the target's range, and one more at each end."""
    if fmt.bits <= 8:
        return Bits()
    (least, greatest), (target_least, target_greatest) = magnitudes(fmt), magnitudes(case.target)
    negative = 0.0 if fmt.kind == "unsigned" else 0.125 if case.target.kind == "unsigned" else 0.5
    spread = LogUniform(max(least, target_least / 2), min(greatest, target_greatest * 2), negative)
    return PlantedAtRate(spread, special_codes(fmt), rate=1 / 32)


def _operand(case: Case, fmt: Format) -> Source:
    return Normal() if fmt.is_float else Bits()


def _products_rms(case: Case) -> float:
    inputs = case.call.inputs
    if "a" in inputs:
        return dot_product_rms(case.moments("a"), case.moments("b"), inputs["a"].shape[-1])
    return dot_product_rms(case.moments("x"), case.moments("filter"), inputs["filter"].size // inputs["scale"].size)


def _bias(case: Case, fmt: Format) -> Source:
    return Normal(std=min(_products_rms(case) / 2 or 1.0, magnitudes(fmt)[1] / 16))


def _accumulator(case: Case, fmt: Format) -> Source:
    return Normal(std=100.0 if fmt.is_float else 20_000.0)


def _words(case: Case, accumulator_rms: float) -> Source:
    gain = _OUTPUT_RMS.get(case.target, _WIDE_OUTPUT_RMS) / (accumulator_rms or 1.0)
    gain = min(max(gain, LEAST_SCALE * 2), GREATEST_SCALE / 2)
    return ScaleWords(gain / 2, gain * 2, offsets=_OFFSETS.get(case.target, (0, 0)), signed=case.target != UINT8)


def _convolution_words(case: Case, fmt: Format) -> Source:
    products, bias = _products_rms(case), case.moments("bias").rms if "bias" in case.call.inputs else 0.0
    return _words(case, math.sqrt(products * products + bias * bias))


def _quantized_rms(case: Case) -> float:
    rms = _OUTPUT_RMS.get(case.target, _WIDE_OUTPUT_RMS)
    if case.call.op.name == "shlo.quantize":
        return min(rms, max(case.call.plan.max_value - case.call.plan.min_value, 1) / 5)
    return rms


def _real(case: Case, fmt: Format) -> Source:
    """Unit normal, unless the case fixes the scale."""
    if "scale_inv" in case.chosen:
        return Normal(std=_quantized_rms(case) / case.rms("scale_inv"))
    return Normal(std=_quantized_rms(case) * case.rms("scale")) if "scale" in case.chosen else Normal()


def _around(value: float) -> Source:
    return LogUniform(value * 0.75, value * 1.5)


def _zero_point(case: Case, fmt: Format) -> Source:
    middle, reach = 128 if fmt == UINT8 else 0, 2 if fmt == INT4 else 10
    return Integers(middle - reach, middle + reach)


def _quantized(case: Case, fmt: Format) -> Source:
    """Subtracting the zero point overflows neither int32 nor the output type."""
    if fmt.bits <= 8:
        return Bits()
    reach = min(fmt.integer_range[1], 30_000 if case.target == FLOAT16 else 1 << 30)
    return Integers(-reach, reach)


def _always(source: Source) -> Callable[[Case, Format], Source]:
    return lambda case, fmt: source


_DEQUANTIZE = {"x": _quantized, "zero_point": _zero_point, "scale": _always(LogUniform(2.0**-8, 0.25))}

_DEFAULTS: dict[str, Mapping[str, Callable[[Case, Format], Source]]] = {
    "cast": {"x": _cast_source},
    "trans_quant_param_v2": {
        "scale": _always(LogUniform(2.0**-20, 2.0**10, negative=0.25)),
        "offset": _always(Uniform(-280.0, 280.0)),
    },
    "dynamic_block_quant": {"x": _always(Normal())},
    "mmad": {"a": _operand, "b": _operand, "bias": _bias},
    "fixpipe": {"acc": _accumulator, "scale": lambda case, fmt: _words(case, case.rms("acc"))},
    "quant_conv3d": {
        "x": _operand,
        "filter": _operand,
        "scale": _convolution_words,
        "bias": _bias,
        "offset": _always(Uniform()),
    },
    "shlo.quantize": {
        "x": _real,
        "zero_point": _zero_point,
        "scale_inv": lambda case, fmt: _around(_quantized_rms(case) / case.rms("x")),
    },
    "shlo.dequantize": _DEQUANTIZE,
    "ngraph.quantize": {
        "x": _real,
        "scale": lambda case, fmt: _around(case.rms("x") / _quantized_rms(case)),
        "zero_point": _zero_point,
    },
    "ngraph.dequantize": _DEQUANTIZE,
}
