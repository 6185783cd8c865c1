"""quant_batch_matmul on the C reference."""

import math
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call
from ascend_sim.native._c_ref import ffi, lib
from ascend_sim.native.binding import check, constant, output, profile_struct, readable, struct
from ascend_sim.native.sharing import advanced, share_sums
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import INT64, UINT64
from ascend_sim.operators.quant_batch_matmul.model import order_of
from ascend_sim.operators.quant_batch_matmul.plan import MatmulPlan


def run(call: Call[MatmulPlan], routes_itself: bool, kernel: int) -> Array:
    """The C chooses the path and the order, except for a piece that must keep those of its whole call."""
    plan, profile, config = call.plan, profile_struct(call.chip), _config(call)
    (*batch, m, n), k = plan.shape, plan.depth
    if routes_itself:
        path, order = ffi.new("int32_t *"), ffi.new("int32_t *")
        check(lib.asim_quant_matmul_route(profile, config, math.prod(batch), m, k, n, path, order))
        config.path, config.scale_order = path[0], config.scale_order if plan.scale_order else order[0]
    y, y_buffer = output(plan.shape, plan.target)

    def multiply(entry: Index, y_entry: Any) -> None:
        x1, x2, *others = (_buffer(call, name, entry) for name in ("x1", "x2", "scale", "bias", "pertoken_scale"))

        def columns(start: int, stop: int) -> None:
            sizes = m, k, n, start, stop - start
            check(lib.asim_quant_batch_matmul(kernel, profile, config, *sizes, x1, 0, x2, 0, *others, y_entry))

        share_sums(plan.formats[0], n, m, k, columns)

    for place, entry in enumerate(np.ndindex(*batch)):
        multiply(entry, advanced(y_buffer, place, m * n * y.itemsize))
    return y


def _buffer(call: Call[MatmulPlan], name: str, entry: Index) -> Any:
    """What one batch entry reads of an input."""
    if name not in call.inputs:
        return ffi.NULL
    codes = call.codes(name)
    own_axes = codes.shape[-3:] if call.plan.route.path == "mx" and "scale" in name else codes.shape[-2:]
    return readable(np.broadcast_to(codes, (*call.plan.shape[:-2], *own_axes))[entry], format_of(call.inputs[name]))


def _config(call: Call[MatmulPlan]) -> Any:
    plan, inputs, scale = call.plan, call.inputs, format_of(call.inputs["scale"])
    return struct(
        "asim_quant_matmul_config",
        x1_dtype=plan.formats[0],
        x2_dtype=plan.formats[1],
        scale_dtype=INT64 if scale == UINT64 else scale,
        bias_dtype=format_of(inputs["bias"]) if "bias" in inputs else 0,
        target=plan.target,
        transpose_x1=plan.transposes[0],
        transpose_x2=plan.transposes[1],
        has_bias="bias" in inputs,
        has_pertoken_scale="pertoken_scale" in inputs,
        per_channel=plan.route.is_per_channel,
        per_token=plan.route.is_per_token,
        group_m=plan.groups.m if plan.groups and plan.route.path == "block" else 0,
        path=constant("path", plan.route.path),
        scale_order=constant("scale_order", order_of(plan, call.chip.readings)),
    )
