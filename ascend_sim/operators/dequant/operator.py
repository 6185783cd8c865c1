"""AscendAntiQuantV2 and DequantBias."""

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_bool, as_format, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Piece, Tensors, TensorType
from ascend_sim.calls.quantizers import AlongAnAxis, check_x, float8_types, is_arch35, shape_along
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Box
from ascend_sim.numbers.dtypes import Array, Shape
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT4, INT8, INT32
from ascend_sim.operators.dequant import model, native
from ascend_sim.operators.dequant.model import DequantPlan

WEIGHT_SCALES = {FLOAT16: FLOAT32, BFLOAT16: BFLOAT16}  # for each output type
BIASES = (INT32, FLOAT32, FLOAT16, BFLOAT16)
_MOST_ROWS = 25_000


def ascend_anti_quant_v2(
    x: Array,
    scale: Array,
    offset: Array | None = None,
    *,
    dst_type: object = 1,
    sqrt_mode: bool = False,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Dequantize to 16 bits: (x + offset) * scale."""
    inputs, attrs = {"x": x, "scale": scale, "offset": offset}, {"dst_type": dst_type, "sqrt_mode": sqrt_mode}
    return ASCEND_ANTI_QUANT_V2.bind(inputs, attrs, chip).results(backend)[0]


def dequant_bias(
    x: Array,
    weight_scale: Array,
    activate_scale: Array | None = None,
    bias: Array | None = None,
    *,
    output_dtype: object,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Dequantize int32 sums to 16 bits, with a scale for each column, one for each row, and a bias."""
    inputs = {"x": x, "weight_scale": weight_scale, "activate_scale": activate_scale, "bias": bias}
    return DEQUANT_BIAS.bind(inputs, {"output_dtype": output_dtype}, chip).results(backend)[0]


class AscendAntiQuantV2(AlongAnAxis[DequantPlan]):
    name = "ascend_anti_quant_v2"
    input_names = ("x", "scale", "offset")
    function = ascend_anti_quant_v2
    attribute_help = {"dst_type": "1 float16, 27 bfloat16", "sqrt_mode": "whether the scale is applied twice"}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[DequantPlan]:
        x, scale, sqrt_mode = inputs["x"], inputs["scale"], as_bool("sqrt_mode", attrs["sqrt_mode"])
        target = as_format("dst_type", attrs["dst_type"], (FLOAT16, BFLOAT16))
        source = check_x(x, (INT8, INT4, *float8_types(chip)), target, chip)
        fmt = tensor_format("scale", scale, [FLOAT32] if source.is_float else [FLOAT32, BFLOAT16], f"with {source} x")
        if sqrt_mode and source.is_float:
            raise InvalidArgument(f"sqrt_mode is true; allowed with {source} x: false")
        allowed = _scale_axes(x.shape, chip)
        if scale.shape not in allowed:
            raise bad_shape("scale", scale, f"{', '.join(str(list(each)) for each in allowed)} on {chip.name}")
        if "offset" in inputs:
            tensor_format("offset", inputs["offset"], [fmt], "with this scale")
            require_shape("offset", inputs["offset"], scale.shape, "that of scale")
        plan = DequantPlan(target, dict.fromkeys(("scale", "offset"), allowed[scale.shape]), sqrt_mode)
        plain = {"dst_type": target.ge_number, "sqrt_mode": sqrt_mode}
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[DequantPlan]) -> dict[str, Signal]:
        return {"y": model.anti_quantize(dp, call)}

    def native(self, call: Call[DequantPlan], kernel: int) -> Tensors:
        return native.anti_quantize(call).codes(kernel)

    def tuned_masks(self, call: Call[DequantPlan], kernel: int) -> dict[str, Mask]:
        return native.anti_quantize(call).masks(kernel)

    def restrict(self, call: Call[DequantPlan], box: Box) -> Piece[DequantPlan]:
        """A scale for each row takes the rank of x, since a square piece would read a vector along its columns."""
        if call.plan.axes["scale"] == len(box) - 2:
            shape = shape_along(len(box) - 2, call.lead_type.shape)
            call = call.with_inputs({name: each.reshape(shape) for name, each in call.inputs.items() if name != "x"})
        return super().restrict(call, box)


def _scale_axes(shape: Shape, chip: Chip) -> dict[Shape, int | None]:
    """Each shape that a scale may have, and the axis that it then runs along. Of two equal shapes the later counts."""
    axes = [*range(len(shape))[-2 if is_arch35(chip) else -1 :], None]
    vectors = {(1 if axis is None else shape[axis],): axis for axis in axes}
    return vectors | ({shape_along(axis, shape): axis for axis in axes} if is_arch35(chip) else {})


class DequantBias(AlongAnAxis[DequantPlan]):
    name = "dequant_bias"
    input_names = ("x", "weight_scale", "activate_scale", "bias")
    function = dequant_bias
    attribute_help = {"output_dtype": "1 float16, with a float32 weight_scale; 27 bfloat16, with a bfloat16 one"}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[DequantPlan]:
        x, target = inputs["x"], as_format("output_dtype", attrs["output_dtype"], WEIGHT_SCALES)
        tensor_format("x", x, [INT32])
        if x.ndim != 2 or not x.size or len(x) > _MOST_ROWS:
            raise bad_shape("x", x, f"[m, n] with m up to {_MOST_ROWS:,}, not empty")
        operands = {"weight_scale": (1, [WEIGHT_SCALES[target]]), "activate_scale": (0, [FLOAT32]), "bias": (1, BIASES)}
        for name, (axis, allowed) in operands.items():
            if name in inputs:
                tensor_format(name, inputs[name], allowed, f"with output_dtype {target}")
                require_shape(name, inputs[name], (x.shape[axis],), f"one for each {('row', 'column')[axis]} of x")
        plan = DequantPlan(target, {name: axis for name, (axis, _) in operands.items()})
        return Call(self, inputs, {"output_dtype": target.ge_number}, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[DequantPlan]) -> dict[str, Signal]:
        return {"y": model.dequantize(dp, call)}

    def native(self, call: Call[DequantPlan], kernel: int) -> Tensors:
        return native.dequantize(call).codes(kernel)

    def tuned_masks(self, call: Call[DequantPlan], kernel: int) -> dict[str, Mask]:
        return native.dequantize(call).masks(kernel)


ASCEND_ANTI_QUANT_V2, DEQUANT_BIAS = AscendAntiQuantV2(), DequantBias()
