"""Default and settled data for Cast."""

from ascend_sim.calls.settling import masks
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import Format
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.stimulus.defaults import Case, Stimuli
from ascend_sim.stimulus.distributions import Bits, LogUniform
from ascend_sim.stimulus.numbers import magnitudes, special_codes
from ascend_sim.stimulus.planting import PlantedAtRate
from ascend_sim.stimulus.recipe import Draw, Stimulus
from ascend_sim.stimulus.redrawing import Redrawn
from ascend_sim.stimulus.source import Source


def _cast_source(case: Case, fmt: Format) -> Source:
    """The binades of the target's range, and one more at each end."""
    if fmt.bits <= 8:
        return Bits()
    if scale := abs(case.call.attrs.get("deq_scale", 0)):
        return LogUniform(1, min(max(2 * largest_finite(case.target) / scale, 2), magnitudes(fmt)[1]), 0.5)
    (least, greatest), (target_least, target_greatest) = magnitudes(fmt), magnitudes(case.target)
    negative = 0.0 if fmt.kind == "unsigned" else 0.125 if case.target.kind == "unsigned" else 0.5
    spread = LogUniform(max(least, target_least / 2), min(greatest, target_greatest * 2), negative)
    return PlantedAtRate(spread, special_codes(fmt), rate=1 / 32)


class _CastInput(Redrawn):
    def unsettled(self, draw: Draw, index: Array, elements: Array) -> Array:
        return masks(draw.call.with_inputs({"x": elements}))["y"].open


def _settled(case: Case) -> dict[str, Stimulus]:
    return {"x": _CastInput(case.source("x"))}


STIMULI = Stimuli({"x": _cast_source}, _settled)
