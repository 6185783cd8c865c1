"""MX quantization on the C reference."""

import math

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.datapath.codec import encode
from ascend_sim.native._c_ref import lib
from ascend_sim.native.binding import check, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import share_elements
from ascend_sim.numbers.formats import E8M0, FLOAT32
from ascend_sim.operators.microscaling.model import MxPlan


def quantize(call: Call[MxPlan], kernel: int) -> Tensors:
    plan, x = call.plan, call.codes("x")
    limits = {name: call.attrs[name] for name in ("dst_type_max", "max_low_bound")}
    config = struct(
        "asim_mx_quant_config",
        source=plan.source,
        target=plan.target,
        round_mode=constant(plan.round_mode),
        blocksize=plan.blocksize,
        scale_alg=call.attrs["scale_alg"],
        last_axis=plan.axis == x.ndim - 1,
        **{name: int(encode(value, FLOAT32)) if value else 0 for name, value in limits.items()},
    )
    setup, x_buffer = (kernel, profile_struct(call.chip), config), readable(x, plan.source)
    (y, y_buffer), (mxscale, scale_buffer) = output(x.shape, plan.target), output(call.shape_of("mxscale"), E8M0)
    outer, size, inner = math.prod(x.shape[: plan.axis]), x.shape[plan.axis], math.prod(x.shape[plan.axis + 1 :])

    def run(count: int, length: int, at: int, scale_at: int) -> None:
        buffers = x_buffer + at * x.itemsize, y_buffer + at, scale_buffer + scale_at
        check(lib.asim_dynamic_mx_quant(*setup, count, length, inner, *buffers))

    def slabs(start: int, stop: int) -> None:
        run(stop - start, size, start * size * inner, start * mxscale.size // outer)

    def along_the_axis(start: int, stop: int) -> None:
        run(1, stop - start, start * inner, start // plan.blocksize * inner)

    if outer > 1:
        share_elements(outer, x.size, slabs)
    else:
        share_elements(size, x.size, along_the_axis, call.op.granule(call)[plan.axis])
    return {"y": y, "mxscale": mxscale}


def dequantize(call: Call[MxPlan], kernel: int) -> Tensors:
    plan, x, mxscale = call.plan, call.codes("x"), call.codes("mxscale")
    config = struct("asim_anti_mx_quant_config", source=plan.source, target=plan.target)
    x_buffer, scale_buffer = readable(x, plan.source), readable(mxscale, E8M0)
    (y, y_buffer), n, slots = output(x.shape, plan.target), x.shape[-1], 2 * mxscale.shape[-2]

    def rows(start: int, stop: int) -> None:
        buffers = x_buffer + start * n, scale_buffer + start * slots, y_buffer + start * n * y.itemsize
        check(lib.asim_anti_mx_quant(kernel, profile_struct(call.chip), config, stop - start, n, *buffers))

    share_elements(math.prod(x.shape[:-1]), x.size, rows)
    return {"y": y}
