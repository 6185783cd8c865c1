"""Scales that keep the outputs well inside float16."""

from ascend_sim.numbers.formats import INT32, Format
from ascend_sim.operators.dequant.model import has_float_bias
from ascend_sim.stimulus.defaults import Case, Stimuli, always
from ascend_sim.stimulus.distributions import Bits, Integers, LogUniform, Normal, Uniform
from ascend_sim.stimulus.patterns import Values
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.source import Source


def _x(_: Case, fmt: Format) -> Source:
    return Integers(-(2**20), 2**20) if fmt == INT32 else Normal(std=8.0) if fmt.is_float else Bits()


def _weight_scale(case: Case, _: Format) -> Source:
    return LogUniform(1 / case.rms("x"), 16 / case.rms("x"))


def _bias(case: Case, fmt: Format) -> Source:
    reach = min(int(case.rms("x")) + 1, 2**30)
    return Normal() if fmt.is_float else Integers(-reach, reach)


def _settled(case: Case) -> dict[str, Stimulus]:
    """A product with a power of two is the same whether or not it is fused with the add of the bias."""
    last = "activate_scale" if "activate_scale" in case.call.inputs else "weight_scale"
    if not has_float_bias(case.call) or last in case.chosen:
        return {}
    unit = 1.0 if last == "activate_scale" else 2.0 ** -int(case.rms("x")).bit_length()
    return {last: Values(tuple(unit * each for each in (2.0, 0.5, 4.0, 1.0, 8.0)))}


STIMULI = Stimuli(
    {
        "x": _x,
        "scale": always(LogUniform(0.01, 2.0)),
        "offset": always(Uniform(-9.0, 9.0)),
        "weight_scale": _weight_scale,
        "activate_scale": always(LogUniform(0.25, 4.0)),
        "bias": _bias,
    },
    _settled,
)
