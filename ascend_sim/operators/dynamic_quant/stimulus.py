"""Groups with no doubtful quotient: the extremes of each are planted, so that its scale is a power of two."""

import math

import numpy as np

from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import Format
from ascend_sim.operators.dynamic_quant.model import SLICE, DynamicQuantPlan
from ascend_sim.stimulus.defaults import Case, Stimuli, always
from ascend_sim.stimulus.distributions import LogUniform
from ascend_sim.stimulus.gaussian import standard_normal
from ascend_sim.stimulus.nearest import nearest_codes
from ascend_sim.stimulus.patterns import Constant, Values
from ascend_sim.stimulus.recipe import Stimulus
from ascend_sim.stimulus.source import Source
from ascend_sim.stimulus.stream import Stream

_SMOOTH = (1.0, -2.0, 0.5, 4.0, -1.0)
_BINADES, _EXTREME_IN_SIGMAS = 8, 2.75


class PlantedExtremes(Source, frozen=True):
    """Normal groups, each with its own range. If `smoothed`, that is so once they are multiplied by _SMOOTH."""

    plan: DynamicQuantPlan
    shape: Shape
    smoothed: bool

    def at(self, index: Array, stream: Stream, fmt: Format) -> Array:
        plan, along = self.plan, self.plan.long_axis(len(self.shape))
        stride, length = math.prod(self.shape[along + 1 :]), math.prod(plan.group(self.shape))
        place = index // np.uint64(stride) % np.uint64(length)
        group = index - place * np.uint64(stride)

        def dice(name: str, count: int) -> Array:
            return stream.fork(name).below(group, count).astype(np.int64)

        binade = math.frexp(plan.full_scale)[1]
        hi = plan.full_scale - dice("offset", 1 if plan.symmetric else 4) * 2.0 ** (binade - 3)
        lo = -hi if plan.symmetric else hi - plan.span
        share = np.clip(standard_normal(stream.bits(index)) / _EXTREME_IN_SIGMAS, -1, 1)
        # The first slice holds none of the columns that A2 may overlook.
        after_top = (place.astype(np.int64) - dice("place", min(length, SLICE))) % length
        share = np.where(after_top == 0, np.copysign(1, share) if plan.symmetric else 1, share)
        share = share if plan.symmetric else np.where(after_top == 1, -1, share)
        values = np.ldexp((hi + lo + share * (hi - lo)) / 2, (dice("exponent", _BINADES) - binade).astype(np.int32))
        smooth = np.take(_SMOOTH, place.astype(np.int64) % self.shape[along] % len(_SMOOTH)) if self.smoothed else 1
        return nearest_codes(values / smooth, fmt)


def _settled(case: Case) -> dict[str, Stimulus]:
    plan, shape = case.call.plan, case.call.lead_type.shape
    if case.chosen:
        return {}
    if shape[-1] == 1 and not plan.symmetric and not is_arch35(case.call.chip):
        return {"x": Constant(0.0)}  # A lone element has no range, and any other would be divided by 1e-12.
    return {"x": PlantedExtremes(plan, shape, "smooth_scales" in case.call.inputs), "smooth_scales": Values(_SMOOTH)}


STIMULI = Stimuli({"smooth_scales": always(LogUniform(0.25, 4.0))}, _settled)
