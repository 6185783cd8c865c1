"""AscendQuantV2 and Quantize."""

import itertools
from typing import Any

from ascend_sim.calls.arguments import as_bool, as_choice, as_format, as_int, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import AlongAnAxis, check_x, float8_types, is_arch35, shape_along
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.dtypes import Array, Shape, format_of
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, HIFLOAT8, INT4, INT8, INT32, UINT8, Format
from ascend_sim.operators.static_quant import model, native
from ascend_sim.operators.static_quant.model import StaticQuantPlan

SOURCES = (FLOAT32, FLOAT16, BFLOAT16)
_TORCH_NAMES = {"int8": "qint8", "uint8": "quint8", "int32": "qint32"}


def ascend_quant_v2(
    x: Array,
    scale: Array,
    offset: Array | None = None,
    *,
    sqrt_mode: bool = False,
    round_mode: str = "round",
    dst_type: object = 2,
    axis: int = -1,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Quantize x * scale + offset."""
    attrs = {"sqrt_mode": sqrt_mode, "round_mode": round_mode, "dst_type": dst_type, "axis": axis}
    return ASCEND_QUANT_V2.bind({"x": x, "scale": scale, "offset": offset}, attrs, chip).results(backend)[0]


def quantize(
    x: Array,
    scales: Array,
    zero_points: Array | None = None,
    *,
    dtype: object,
    axis: int = 1,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Quantize x / scales + zero_points."""
    inputs = {"x": x, "scales": scales, "zero_points": zero_points}
    return QUANTIZE.bind(inputs, {"dtype": dtype, "axis": axis}, chip).results(backend)[0]


def targets(op: Operator[Any], chip: Chip) -> tuple[Format, ...]:
    return (INT8, *((UINT8, INT32) if op is QUANTIZE else (INT4,)), *float8_types(chip))


def zero_point_types(chip: Chip) -> tuple[Format, ...]:
    return (INT8, UINT8, INT32, BFLOAT16, *([FLOAT32] if is_arch35(chip) else []))


def round_modes(target: Format) -> tuple[str, ...]:
    return ("round", *(["hybrid"] if target == HIFLOAT8 else [] if target.is_float else ["floor", "ceil", "trunc"]))


class AscendQuantV2(AlongAnAxis[StaticQuantPlan]):
    name = "ascend_quant_v2"
    input_names = ("x", "scale", "offset")
    function = ascend_quant_v2
    ttk = Ttk("dst_type")
    attribute_help = {
        "sqrt_mode": "whether the scale is applied twice",
        "round_mode": "round, to nearest; for integers also floor, ceil or trunc; for hifloat8 also hybrid",
        "dst_type": "2 int8, 29 int4, 34 hifloat8, 35 float8_e5m2, 36 float8_e4m3fn",
        "axis": "which of the last two axes the scale runs along",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[StaticQuantPlan]:
        x, sqrt_mode = inputs["x"], as_bool("sqrt_mode", attrs["sqrt_mode"])
        target = as_format("dst_type", attrs["dst_type"], targets(self, chip), f"on {chip.name}")
        source = check_x(x, SOURCES, target, chip)
        for name, tensor in inputs.items():
            tensor_format(name, tensor, [source], "with this x")
        round_mode = as_choice("round_mode", attrs["round_mode"], round_modes(target), f"for {target}")
        axis = as_choice("axis", attrs["axis"], [*range(-x.ndim, 0)[-2:], *range(x.ndim)[-2:]], "for this x")
        axes = _axes(inputs, "scale", "offset", axis)
        by_row = axes["scale"] == x.ndim - 2 and x.shape[-1] > 1
        rounding = nearest_mode(target) if round_mode == "round" else round_mode
        plan = StaticQuantPlan(target, axes, rounding, sqrt_mode, by_row)
        plain = {"sqrt_mode": sqrt_mode, "round_mode": round_mode, "dst_type": target.ge_number, "axis": axis}
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[StaticQuantPlan]) -> dict[str, Signal]:
        return {"y": model.multiply_by_scale(dp, call)}

    def native(self, call: Call[StaticQuantPlan], kernel: int) -> Tensors:
        return native.multiply_by_scale(call).codes(kernel)

    def tuned_masks(self, call: Call[StaticQuantPlan], kernel: int) -> dict[str, Mask]:
        return native.multiply_by_scale(call).masks(kernel)

    def granule(self, call: Call[StaticQuantPlan]) -> Shape:
        """A piece is by row if the whole is: these steps never leave a single row or column."""
        granule, shape = super().granule(call), call.lead_type.shape
        if not (call.plan.by_row and call.plan.sqrt_mode):
            return granule
        return (*granule[:-2], *(next(step for step in itertools.count(2) if size % step != 1) for size in shape[-2:]))


class _QuantizeInTtk(Ttk):
    def to_row(self, attrs: dict[str, Any]) -> dict[str, Any]:
        return attrs | {"dtype": f"torch.{_TORCH_NAMES.get(attrs['dtype'], attrs['dtype'])}"}


class Quantize(AlongAnAxis[StaticQuantPlan]):
    name = "quantize"
    input_names = ("x", "scales", "zero_points")
    function = quantize
    ttk = _QuantizeInTtk("dtype")
    attribute_help = {
        "dtype": "int8, uint8, int32, hifloat8, float8_e5m2 or float8_e4m3fn",
        "axis": "the axis that the scales run along, if there are several",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[StaticQuantPlan]:
        x, where = inputs["x"], f"on {chip.name}"
        target = as_format("dtype", attrs["dtype"], targets(self, chip), where)
        check_x(x, SOURCES, target, chip)
        tensor_format("scales", inputs["scales"], SOURCES)
        if "zero_points" in inputs:
            tensor_format("zero_points", inputs["zero_points"], zero_point_types(chip), where)
        if any(format_of(tensor) == BFLOAT16 for name, tensor in inputs.items() if name != "x"):
            for name, tensor in inputs.items():
                tensor_format(name, tensor, [BFLOAT16], "when scales or zero_points is bfloat16")
        reach = x.ndim if inputs["scales"].size > 1 else 2**63
        axis = as_int("axis", attrs["axis"], -reach, reach - 1)
        plan = StaticQuantPlan(target, _axes(inputs, "scales", "zero_points", axis), nearest_mode(target))
        return Call(self, inputs, {"dtype": target.name, "axis": axis}, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[StaticQuantPlan]) -> dict[str, Signal]:
        return {"y": model.divide_by_scale(dp, call)}

    def native(self, call: Call[StaticQuantPlan], kernel: int) -> Tensors:
        return native.divide_by_scale(call).codes(kernel)

    def tuned_masks(self, call: Call[StaticQuantPlan], kernel: int) -> dict[str, Mask]:
        return native.divide_by_scale(call).masks(kernel)


def _axes(inputs: Tensors, scale_name: str, offset_name: str, axis: int) -> dict[str, int | None]:
    shape, scale = inputs["x"].shape, inputs[scale_name]
    axis %= len(shape)
    allowed = dict.fromkeys([(1,), (shape[axis],), shape_along(None, shape), shape_along(axis, shape)])
    if scale.shape not in allowed:
        raise bad_shape(scale_name, scale, ", ".join(str(list(each)) for each in allowed))
    if offset_name in inputs:
        require_shape(offset_name, inputs[offset_name], scale.shape, f"that of {scale_name}")
    return dict.fromkeys((scale_name, offset_name), axis if scale.size > 1 else None)


ASCEND_QUANT_V2, QUANTIZE = AscendQuantV2(), Quantize()
