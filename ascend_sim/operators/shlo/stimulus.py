"""Default data for the SHLO quantizers, which nGraph's share."""

from ascend_sim.numbers.formats import FLOAT16, INT4, UINT8, Format
from ascend_sim.operators.shlo.operator import SHLO_QUANTIZE
from ascend_sim.stimulus.defaults import Case, Stimuli, always
from ascend_sim.stimulus.distributions import Bits, Integers, LogUniform, Normal
from ascend_sim.stimulus.source import Source


def quantized_rms(case: Case) -> float:
    rms = case.target_rms
    if case.call.op is SHLO_QUANTIZE:
        return min(rms, max(case.call.plan.max_value - case.call.plan.min_value, 1) / 5)
    return rms


def real(case: Case, fmt: Format) -> Source:
    """Unit normal, unless the case fixes the scale."""
    if "scale_inv" in case.chosen:
        return Normal(std=quantized_rms(case) / case.rms("scale_inv"))
    return Normal(std=quantized_rms(case) * case.rms("scale")) if "scale" in case.chosen else Normal()


def around(value: float) -> Source:
    return LogUniform(value * 0.75, value * 1.5)


def zero_point(case: Case, fmt: Format) -> Source:
    middle, reach = 128 if fmt == UINT8 else 0, 2 if fmt == INT4 else 10
    return Integers(middle - reach, middle + reach)


def _quantized(case: Case, fmt: Format) -> Source:
    """Subtracting the zero point overflows neither int32 nor the output type."""
    if fmt.bits <= 8:
        return Bits()
    reach = min(fmt.integer_range[1], 30_000 if case.target == FLOAT16 else 1 << 30)
    return Integers(-reach, reach)


DEQUANTIZE_STIMULI = Stimuli({"x": _quantized, "zero_point": zero_point, "scale": always(LogUniform(2.0**-8, 0.25))})
QUANTIZE_STIMULI = Stimuli(
    {"x": real, "zero_point": zero_point, "scale_inv": lambda case, _: around(quantized_rms(case) / case.rms("x"))}
)
