"""Default data for quant_batch_matmul, and settled data: exact sums, and scales so short that no product rounds."""

from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E8M0, FLOAT32, Format
from ascend_sim.operators.mmad.dots import EXACT_SUM_BITS
from ascend_sim.operators.mmad.stimulus import SIGMAS, bias_beside, exact_sizes, product_unit, unless_chosen
from ascend_sim.operators.mmad_mx.stimulus import BlockScales, settled_sums
from ascend_sim.stimulus.defaults import Case, Stimuli, always, scale_words
from ascend_sim.stimulus.distributions import LogUniform, Normal, Uniform
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.scale_words import GREATEST_SCALE, LEAST_SCALE, ScaleWords
from ascend_sim.stimulus.sizing import dot_product_rms
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

_SCALE_BITS = 8  # which a bfloat16 holds too


class ShortScales(Source, frozen=True):
    """Within a factor of two of `gain`, with this many significant bits."""

    gain: float
    bits: int

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        dropped = fmt.fraction_bits + 1 - self.bits
        return LogUniform(self.gain / 2, self.gain * 2).at(index, stream, fmt) >> dropped << dropped


def _products_rms(case: Case) -> float:
    return dot_product_rms(case.moments("x1"), case.moments("x2"), case.call.plan.depth) or 1.0


def _gain(case: Case, sum_rms: float) -> float:
    tokens = case.rms("pertoken_scale") if "pertoken_scale" in case.call.inputs else 1.0
    return min(max(case.target_rms / (sum_rms * tokens), LEAST_SCALE * 2), GREATEST_SCALE / 2)


def _scale(case: Case, fmt: Format) -> Source:
    if fmt == E8M0:
        return BlockScales()
    if not fmt.is_float:
        return scale_words(case, _products_rms(case))
    gain = _gain(case, _products_rms(case))
    return LogUniform(gain / 2, gain * 2)


def _bias(case: Case, fmt: Format) -> Source:
    return Normal(std=case.target_rms / 2) if case.call.plan.has_late_bias else bias_beside(_products_rms(case), fmt)


def _settled(case: Case) -> dict[str, Stimulus]:
    plan, inputs, sources = case.call.plan, case.call.inputs, {}
    if plan.formats[0].is_float:
        lane_axes = {"x1": inputs["x1"].ndim - 1 - plan.transposes[0], "x2": inputs["x2"].ndim - 2 + plan.transposes[1]}
        scales = ("pertoken_scale", "scale") if plan.route.path == "mx" else ()
        sources = settled_sums(case, lane_axes, scales, has_bias="bias" in inputs and not plan.has_late_bias)
        if scales:
            return sources
        sizes = exact_sizes(plan.depth, plan.formats[0], plan.formats[1], modulus=2)
        rms, sum_bits = (sizes.rms + sizes.data) * product_unit(plan.formats[0]), EXACT_SUM_BITS
    else:
        rms = _products_rms(case)
        sum_bits = int((SIGMAS + 1) * rms).bit_length()
    gain, bits = _gain(case, 2 * rms), min(max(FLOAT32.fraction_bits + 1 - sum_bits, 1), _SCALE_BITS)
    scale = (
        ShortScales(gain, bits)
        if case.format("scale").is_float
        else ScaleWords(gain / 2, gain * 2, 0, (0, 0), True, bits)
    )
    return sources | unless_chosen(case, {"scale": scale, "pertoken_scale": ShortScales(1.0, 1)})


STIMULI = Stimuli(
    {
        "scale": _scale,
        "pertoken_scale": lambda case, fmt: BlockScales() if fmt == E8M0 else LogUniform(0.5, 2.0),
        "bias": _bias,
        "offset": always(Uniform()),
    },
    _settled,
)
