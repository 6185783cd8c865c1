"""QuantConv3D."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_choice, as_format, as_int, as_ints, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Piece, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator, Role
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.datapath.fixpipe.model import FixpipePlan, scale_and_narrow
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath, Forking
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.axes import LAYOUTS, Layout, inverse, reorder
from ascend_sim.numbers.boxes import Box, Index
from ascend_sim.numbers.describe import describe_code, describe_element, describe_word
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, HIFLOAT8, INT8, INT64, UINT64, Format
from ascend_sim.operators.mmad.screening import Screened, screened_masks, screening
from ascend_sim.operators.quant_conv3d import native, screen
from ascend_sim.operators.quant_conv3d.geometry import Axis, ConvPlan, checked_axes, checked_groups
from ascend_sim.operators.quant_conv3d.model import Convolution, convolve

CONV_TARGETS = {
    INT8: (FLOAT16,),
    E4M3: (FLOAT32, FLOAT16, BFLOAT16, E4M3),
    HIFLOAT8: (FLOAT32, FLOAT16, BFLOAT16, HIFLOAT8),
}
_IGNORED_ROUND_MODE = re.compile(r"[A-Za-z0-9_]{0,1024}")
_PER_CHANNEL = ("scale", "bias", "offset")


def quant_conv3d(
    x: Array,
    filter: Array,
    scale: Array,
    bias: Array | None = None,
    offset: Array | None = None,
    *,
    dtype: object,
    strides: Sequence[int],
    pads: Sequence[int] = (0,) * 6,
    dilations: Sequence[int] = (1,) * 5,
    groups: int = 1,
    data_format: str = "NCDHW",
    offset_x: int = 0,
    round_mode: str = "rint",
    pad_mode: str = "SPECIFIC",
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Convolve 8-bit operands in three dimensions, then apply each output channel's scale word."""
    inputs = {"x": x, "filter": filter, "scale": scale, "bias": bias, "offset": offset}
    windows = {"strides": strides, "pads": pads, "dilations": dilations, "pad_mode": pad_mode, "offset_x": offset_x}
    attrs = {"dtype": dtype, "groups": groups, "data_format": data_format, "round_mode": round_mode}
    call = QUANT_CONV3D.bind(inputs, attrs | windows, chip)
    for caution in QUANT_CONV3D.cautions(call):
        warnings.warn(caution, stacklevel=2)
    return call.results(backend)[0]


class _Ttk(Ttk):
    def layouts(self, attrs: Mapping[str, Any]) -> Mapping[str, str]:
        data = attrs["data_format"]
        return {"x": data, "filter": "DHWCN" if data == "NDHWC" else data, "y": data}

    def concern(self, attrs: Mapping[str, Any]) -> str:
        refused = "the vendor's kernel takes only NCDHW, so expect TTK to refuse {} in NDHWC"
        return refused if attrs["data_format"] == "NDHWC" else ""


class QuantConv3D(Operator[ConvPlan]):
    name = "quant_conv3d"
    input_names = ("x", "filter", "scale", "bias", "offset")
    function = quant_conv3d
    ttk = _Ttk("dtype", word_inputs=("scale",))
    list_attributes = ("strides", "pads", "dilations")
    attribute_help = {
        "dtype": "y's type: 1 float16; for float operands also 0 float32, 27 bfloat16 or their own (36, 34)",
        "strides": "five integers in x's axis order, with 1 for N and C",
        "pads": "head, tail, top, bottom, left, right",
        "dilations": "as strides",
        "groups": "a divisor of Cin and Cout",
        "data_format": "NCDHW, or NDHWC with a DHWCN filter",
        "offset_x": "the padding value, -128 to 127, for int8 only",
        "round_mode": "rint for a float8_e4m3fn y, round for a hifloat8 y, otherwise ignored",
        "pad_mode": "SPECIFIC, VALID, SAME, SAME_UPPER or SAME_LOWER",
    }

    def __init__(self, stops_at_the_accumulator: bool = False) -> None:
        self.stops_at_the_accumulator = stops_at_the_accumulator

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[ConvPlan]:
        if not chip.features.quant_conv3d:
            raise InvalidArgument(f"chip is {chip.name}, which has no quant_conv3d")
        operand = tensor_format("x", inputs["x"], CONV_TARGETS)
        tensor_format("filter", inputs["filter"], [operand], f"when x is {operand}")
        data_format = as_choice("data_format", attrs["data_format"], LAYOUTS)
        layout = LAYOUTS[data_format]
        for name in ("x", "filter"):
            if inputs[name].ndim != 5:
                raise bad_shape(name, inputs[name], "five dimensions")
        x_shape, filter_shape = reorder(inputs["x"].shape, layout.data), reorder(inputs["filter"].shape, layout.filter)
        groups = checked_groups(x_shape, filter_shape, attrs["groups"])
        d, h, w = checked_axes(x_shape, filter_shape, attrs, layout)
        _check_per_channel(inputs, operand, filter_shape[0])
        offset_x = as_int("offset_x", attrs["offset_x"], *INT8.integer_range)
        if offset_x and operand != INT8:
            raise InvalidArgument(f"offset_x is {offset_x}; allowed when x is {operand}: 0")
        fixpipe = _plan_fixpipe(operand, attrs)
        plan = ConvPlan(
            operand,
            strides=(d.stride, h.stride, w.stride),
            dilations=(d.dilation, h.dilation, w.dilation),
            pads=(d.front, d.back, h.front, h.back, w.front, w.back),
            groups=groups,
            offset_x=offset_x,
            output_size=(d.outputs, h.outputs, w.outputs),
            fixpipe=fixpipe,
        )
        lists = {name: as_ints(name, attrs[name]) for name in self.list_attributes}
        plain = attrs | lists | {"dtype": fixpipe.target.ge_number, "groups": groups, "offset_x": offset_x}
        y_shape = reorder((x_shape[0], filter_shape[0], *plan.output_size), inverse(layout.data))
        y = TensorType(fixpipe.source if self.stops_at_the_accumulator else fixpipe.target, y_shape)
        return Call(self, inputs, plain, chip, plan, {"y": y})

    def steps(self, dp: Datapath, call: Call[ConvPlan]) -> dict[str, Signal]:
        if forking := screening(dp):
            return {"y": self._screened(forking, call).forked()}
        acc = convolve(dp, call.plan, *operands(call), call.optional_codes("bias"))
        if not self.stops_at_the_accumulator:
            acc = scale_and_narrow(dp, call.plan.fixpipe, acc, call.codes("scale").reshape(-1, 1, 1, 1))
        return {"y": dp.moved(acc, lambda ncdhw: ncdhw.transpose(inverse(_layout(call).data)))}

    def tuned_masks(self, call: Call[ConvPlan], kernel: int) -> dict[str, Mask]:
        return screened_masks(call, kernel, self._screened)

    def _screened(self, dp: Forking, call: Call[ConvPlan]) -> Screened:
        words = None if self.stops_at_the_accumulator else call.codes("scale")
        ncdhw = screen.screened(dp, call.plan, *operands(call), words, call.optional_codes("bias"))
        return replace(ncdhw, axes=inverse(_layout(call).data))

    def native(self, call: Call[ConvPlan], kernel: int) -> Tensors:
        words = None if self.stops_at_the_accumulator else call.codes("scale")
        ncdhw = native.convolve(call.chip, call.plan, *operands(call), words, call.optional_codes("bias"), kernel)
        return {"y": np.ascontiguousarray(ncdhw.transpose(inverse(_layout(call).data)))}

    def role(self, call: Call[ConvPlan], name: str) -> Role:
        if name == "filter":
            return Role("filter", _layout(call).filter, call.plan.groups)
        return Role("operand") if name in _PER_CHANNEL else Role("features", _layout(call).data)

    def taps(self, call: Call[ConvPlan]) -> dict[str, Call[ConvPlan]]:
        return {"acc": _ACCUMULATOR.validate(call.inputs, call.attrs, call.chip)}

    def cautions(self, call: Call[ConvPlan]) -> list[str]:
        depth, *plane = spatial_axes(call)
        exposed = depth.front or depth.back or any(max(axis.front, axis.back) >= axis.reach for axis in plane)
        if call.plan.offset_x >= -1 or not exposed or not call.chip.is_open("negative_offset_padding"):
            return []
        return [
            f"with offset_x {call.plan.offset_x}, the vendor's kernel source pads odd channels with -1 in depth and in "
            "windows of padding alone; that is the open question negative_offset_padding"
        ]

    def sums(self, call: Call[ConvPlan]) -> Convolution:
        return Convolution.of(call.plan, *operands(call), call.optional_codes("bias"))

    def products_per_output(self, call: Call[ConvPlan]) -> int:
        return math.prod(operands(call)[1].shape[1:])

    def shared_axis(self, call: Call[ConvPlan]) -> int:
        return _layout(call).data[1]

    def granule(self, call: Call[ConvPlan]) -> Shape:
        """Cutting channels would change how groups merge, and a window of padding alone leaves no x to crop."""
        channels = 1 if call.plan.groups == 1 else len(call.inputs["scale"])
        spatial = (axis.outputs if max(axis.front, axis.back) >= axis.reach else 1 for axis in spatial_axes(call))
        return reorder((1, channels, *spatial), inverse(_layout(call).data))

    def restrict(self, call: Call[ConvPlan], box: Box) -> Piece[ConvPlan]:
        layout = _layout(call)
        batch, channels, *outputs = (box[axis] for axis in layout.data)
        x_box, pads = [batch, slice(None)], []
        for axis, cut in zip(spatial_axes(call), outputs, strict=True):
            start, stop = (-axis.front, axis.size + axis.back) if cut == slice(0, axis.outputs) else axis.window(cut)
            x_box.append(slice(max(start, 0), stop))
            pads += [max(-start, 0), max(stop - axis.size, 0)]
        cropped = {name: tensor[channels] for name, tensor in call.inputs.items() if name in _PER_CHANNEL}
        cropped["x"] = call.inputs["x"][tuple(x_box[axis] for axis in inverse(layout.data))]
        cropped["filter"] = call.inputs["filter"][(slice(None),) * layout.filter[0] + (channels,)]
        return Piece(call.with_inputs(cropped, pads=pads, pad_mode="SPECIFIC"), {"y": box})

    def describe_inputs(self, call: Call[ConvPlan], output: str, index: Index) -> list[str]:
        batch, channel, *position = reorder(index, _layout(call).data)
        spans = (axis.window(slice(at, at + 1)) for axis, at in zip(spatial_axes(call), position, strict=True))
        window = ", ".join(f"{name} {start}:{stop}" for name, (start, stop) in zip("dhw", spans, strict=True))
        piece = call.isolate("y", index)
        within = tuple(at - cut.start for at, cut in zip(index, piece.boxes["y"], strict=True))
        acc = self.taps(piece.call)["acc"].run()["y"][within]
        return [
            f"channel {channel}: {self.products_per_output(call):,} products over the window n {batch}, {window}",
            *([describe_element("bias", call.inputs["bias"], (channel,))] if "bias" in call.inputs else []),
            f"accumulator = {describe_code(int(acc), call.plan.fixpipe.source)}",
            describe_word("scale", call.inputs["scale"], channel),
        ]


def _check_per_channel(inputs: Tensors, operand: Format, channels: int) -> None:
    formats = {"scale": [UINT64, INT64], "bias": [accumulator_format(operand)], "offset": [FLOAT32]}
    for name in _PER_CHANNEL:
        if name in inputs:
            tensor_format(name, inputs[name], formats[name], f"when x is {operand}" if name == "bias" else "")
            require_shape(name, inputs[name], (channels,), "one value for each output channel")


def _plan_fixpipe(operand: Format, attrs: Attrs) -> FixpipePlan:
    target, round_mode = (
        as_format("dtype", attrs["dtype"], CONV_TARGETS[operand], f"when x is {operand}"),
        attrs["round_mode"],
    )
    if target.bits == 8:
        as_choice("round_mode", round_mode, [nearest_mode(target)], f"for {target}")
    elif not isinstance(round_mode, str) or not _IGNORED_ROUND_MODE.fullmatch(round_mode):
        raise InvalidArgument(
            f"round_mode is {round_mode!r:.60}; allowed for {target}: up to 1024 letters, digits and '_'"
        )
    return FixpipePlan.nearest(accumulator_format(operand), target, scaled=True)


def _layout(call: Call[ConvPlan]) -> Layout:
    return LAYOUTS[call.attrs["data_format"]]


def operands(call: Call[ConvPlan]) -> tuple[Array, Array]:
    """x and the filter as codes, in NCDHW order."""
    return call.codes("x").transpose(_layout(call).data), call.codes("filter").transpose(_layout(call).filter)


def spatial_axes(call: Call[ConvPlan]) -> list[Axis]:
    (x, filter), plan = operands(call), call.plan
    columns = x.shape[2:], filter.shape[2:], plan.strides, plan.dilations, plan.pads[0::2], plan.pads[1::2]
    return [Axis(*values) for values in zip(*columns, strict=True)]


QUANT_CONV3D = QuantConv3D()
_ACCUMULATOR = QuantConv3D(stops_at_the_accumulator=True)
