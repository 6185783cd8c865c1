"""Faults in the convolution's geometry and order."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.calls.call import Call, Tensors
from ascend_sim.calls.fault import Fault, Site, has, with_attrs, with_input
from ascend_sim.datapath.accumulate import model as cube
from ascend_sim.datapath.accumulate.model import K0
from ascend_sim.datapath.fault import after
from ascend_sim.datapath.fixpipe import model as dequant
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.stages import Replacements
from ascend_sim.numbers.axes import LAYOUTS, inverse
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32
from ascend_sim.numbers.rounding import nearest
from ascend_sim.numbers.values import decode
from ascend_sim.operators.fixpipe.faults import WORD_FAULTS
from ascend_sim.operators.mmad.faults import BIAS_FAULTS
from ascend_sim.operators.quant_conv3d import model as stages

Recall = Callable[[Call[Any]], Call[Any]]


def _in_ncdhw(name: str, change: Callable[[Array, Call[Any]], Array]) -> Recall:
    """`change` sees x or the filter with channels first, whatever the call's layout."""

    def recall(call: Call[Any]) -> Call[Any]:
        layout = LAYOUTS[call.attrs["data_format"]]
        axes = layout.data if name == "x" else layout.filter
        return with_input(name, lambda codes: change(codes.transpose(axes), call).transpose(inverse(axes)))(call)

    return recall


def _without_channels(dropped: Callable[[Array, int], Array]) -> Recall:
    """`dropped` takes each input channel of a group, and their number."""
    return _in_ncdhw("filter", lambda w, _: w * ~dropped(np.arange(w.shape[1]), w.shape[1])[:, None, None, None])


def _flipped(axis: int, name: str) -> Fault:
    recall = _in_ncdhw("filter", lambda w, _: np.flip(w, axis))
    return Fault(f"filter_flipped_in_{name}", f"filter flipped along {name}", recall=recall)


def _pads_swapped(axes: slice) -> Recall:
    def recall(call: Call[Any]) -> Call[Any]:
        pads = np.reshape(call.plan.pads, (3, 2))
        pads[axes] = pads[axes, ::-1]
        return call.with_inputs({}, pads=pads.ravel().tolist(), pad_mode="SPECIFIC")

    return recall


def _stepping(change: Callable[[Any], dict[str, Any]]) -> Callable[[Site], Replacements]:
    """Windows are found in the whole of x, since wrong steps reach beyond a piece's own part of it."""

    def replacements(site: Site) -> Replacements:
        whole, layout = site.whole, LAYOUTS[site.whole.attrs["data_format"]]
        batch, _, *cuts = (site.piece.boxes["y"][axis] for axis in layout.data)
        plan, x = replace(whole.plan, **change(whole.plan)), whole.codes("x").transpose(layout.data)[batch]
        fronts = [pad - cut.start * stride for pad, cut, stride in zip(plan.pads[::2], cuts, plan.strides, strict=True)]
        plan = replace(plan, pads=tuple(np.repeat(fronts, 2).tolist()), output_size=site.piece.call.plan.output_size)
        in_numpy = Datapath(whole.chip)  # The C takes no negative pad.
        return {
            stages.convolve: lambda _, __, ___, filter, bias: stages.convolve.correct(in_numpy, plan, x, filter, bias)
        }

    return replacements


def _bias_after_scale(site: Site) -> Replacements:
    call = site.piece.call
    bias = decode(call.codes("bias"), call.plan.fixpipe.source).reshape(-1, 1, 1, 1)
    return {
        cube.initial_accumulator: lambda codes, _: np.zeros(codes.shape),
        **after(dequant.round_product, lambda product, *_: nearest(product + bias, FLOAT32)),
    }


def _other_layout(call: Call[Any], outputs: Tensors) -> Tensors:
    to_ncdhw = LAYOUTS["NDHWC"].data
    axes = to_ncdhw if call.attrs["data_format"] == "NDHWC" else inverse(to_ncdhw)
    return {"y": outputs["y"].transpose(axes).reshape(outputs["y"].shape)}


def _padded_with_offset(call: Call[Any]) -> bool:
    return call.plan.offset_x != 0


FAULTS = (
    *WORD_FAULTS,
    *BIAS_FAULTS,
    Fault("bias_after_scale", "bias added after the scale", _bias_after_scale, has("bias")),
    Fault(
        "offset_x_ignored",
        "offset_x ignored: padding is zero, as in the vendor's script",
        applies=_padded_with_offset,
        recall=with_attrs(offset_x=0),
    ),
    Fault(
        "offset_x_ignored_in_depth",
        "head and tail planes hold zero instead of offset_x",
        after(stages.padding_values, lambda pads, *_: (pads[0] * 0, pads[1])),
        _padded_with_offset,
    ),
    Fault(
        "offset_x_negated",
        "padding holds -offset_x",
        applies=_padded_with_offset,
        recall=lambda call: call.with_inputs({}, offset_x=-call.plan.offset_x),
    ),
    Fault(
        "offset_x_subtracted",
        "offset_x subtracted from x, as a zero point",
        lambda site: after(cube.read_b, lambda x, *_: x - site.whole.plan.offset_x),
        _padded_with_offset,
    ),
    Fault(
        "filter_flipped",
        "filter flipped on all three axes, as in a true convolution",
        recall=_in_ncdhw("filter", lambda w, _: w[..., ::-1, ::-1, ::-1]),
    ),
    *(_flipped(axis, name) for axis, name in enumerate(("depth", "height", "width"), 2)),
    Fault(
        "kh_and_kw_swapped",
        "the filter's kh and kw swapped",
        recall=_in_ncdhw("filter", lambda w, _: w.swapaxes(3, 4).reshape(w.shape)),
    ),
    Fault(
        "pads_swapped",
        "front and back pads swapped, as between SAME_UPPER and SAME_LOWER",
        recall=_pads_swapped(slice(0, 3)),
    ),
    *(
        Fault(f"{name}_pads_swapped", f"the two {name} pads swapped", recall=_pads_swapped(slice(axis, axis + 1)))
        for axis, name in enumerate(("depth", "height", "width"))
    ),
    Fault(
        "dilation_ignored",
        "dilations ignored",
        _stepping(lambda plan: {"dilations": (1, 1, 1)}),
        lambda call: max(call.plan.dilations) > 1,
    ),
    Fault(
        "stride_ignored",
        "strides ignored",
        _stepping(lambda plan: {"strides": (1, 1, 1)}),
        lambda call: max(call.plan.strides) > 1,
    ),
    Fault(
        "strides_swapped",
        "the H and W strides swapped",
        _stepping(lambda plan: {"strides": (plan.strides[0], *plan.strides[:0:-1])}),
        lambda call: call.plan.strides[1] != call.plan.strides[2],
    ),
    Fault(
        "first_group_for_all",
        "every group reads the first group's channels of x",
        applies=lambda call: call.plan.groups > 1,
        recall=_in_ncdhw(
            "x", lambda x, call: np.concatenate([x[:, : x.shape[1] // call.plan.groups]] * call.plan.groups, axis=1)
        ),
    ),
    Fault(
        "channel_tail_dropped",
        "input channels past the last whole block of 32 left out",
        recall=_without_channels(lambda c, count: c >= max(count // K0, 1) * K0),
    ),
    Fault(
        "last_channel_dropped",
        "the last input channel left out",
        recall=_without_channels(lambda c, count: c == count - 1),
    ),
    Fault(
        "last_lane_of_block_dropped",
        "the last of every 32 input channels left out",
        recall=_without_channels(lambda c, count: c % K0 == K0 - 1),
    ),
    Fault(
        "output_in_other_layout",
        "y written as NCDHW for NDHWC, as by the vendor's script, or the reverse",
        garble=_other_layout,
    ),
)
