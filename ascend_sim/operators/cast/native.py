"""Cast on the C reference."""

from typing import Any

from ascend_sim.calls.call import Call
from ascend_sim.calls.in_c import input_buffers, masks_in_c
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import GROUP, share_elements
from ascend_sim.numbers.dtypes import Array
from ascend_sim.operators.cast.model import CastPlan


def masks(call: Call[CastPlan], kernel: int) -> dict[str, Mask]:
    setup = _setup(call.chip, call.plan, kernel)
    function = lib.asim_cast_settled if call.plan.deq_scale is None else lib.asim_cast_deq_settled
    return masks_in_c(call, function, lambda part: (*setup, part.lead_type.size, *input_buffers(part)))


def _setup(chip: Chip, plan: CastPlan, kernel: int) -> tuple[Any, ...]:
    if plan.deq_scale is not None:
        return profile_struct(chip), plan.saturate, plan.deq_scale
    config = struct(
        "asim_cast_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        saturate=plan.saturate,
    )
    return kernel, profile_struct(chip), config


def run(chip: Chip, plan: CastPlan, x: Array, kernel: int) -> Array:
    setup, function = _setup(chip, plan, kernel), lib.asim_cast_with if plan.deq_scale is None else lib.asim_cast_deq
    x_buffer, (y, y_buffer) = readable(x, plan.source), output(x.shape, plan.target)

    def part(start: int, stop: int) -> None:
        check(function(*setup, stop - start, x_buffer + start * x.itemsize, y_buffer + start * y.itemsize))

    share_elements(x.size, x.size, part, GROUP)
    return y
