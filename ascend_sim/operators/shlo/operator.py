"""TensorFlow Lite's shlo_ref Quantize and Dequantize."""

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.errors import InvalidArgument
from ascend_sim.formats import BFLOAT16, FLOAT16, FLOAT32, INT4, INT8, INT16, INT32, Format
from ascend_sim.model.bounds.candidates import ALL_SETTLED, Unsettled
from ascend_sim.ops.arguments import as_format, as_int, require_shape, tensor_format
from ascend_sim.ops.backend import Backend
from ascend_sim.ops.binding import apply
from ascend_sim.ops.boxes import Box, Index, crop
from ascend_sim.ops.describe import describe_element
from ascend_sim.ops.frameworks import UNDEFINED_HELP, undefined_attribute, wants_x86
from ascend_sim.ops.operator import Attrs, Call, Operator, Piece, Tensors, TensorType
from ascend_sim.plans import ShloPlan

EXPRESSED_TYPES = (FLOAT32, FLOAT16, BFLOAT16)
STORAGE_TYPES = (INT4, INT8, INT16, INT32)


def quantize(
    x: Array,
    zero_point: Array,
    scale_inv: Array,
    *,
    dtype: object,
    min_value: int | None = None,
    max_value: int | None = None,
    on_undefined: str = "raise",
    backend: str | None = None,
) -> Array:
    """Quantize as shlo_ref does: multiply by the reciprocal scale, add a half, clamp, then add the zero point."""
    return apply(SHLO_QUANTIZE, locals())


def dequantize(
    x: Array, zero_point: Array, scale: Array, *, on_undefined: str = "raise", backend: str | None = None
) -> Array:
    """Dequantize as shlo_ref does: round x - zero_point to the scale's type, then multiply."""
    return apply(SHLO_DEQUANTIZE, locals())


class _Shlo(Operator[ShloPlan]):
    def compute(self, call: Call[ShloPlan], backend: Backend) -> Tensors:
        return {"y": getattr(backend, self.name.replace(".", "_"))(call.plan, *map(call.codes, self.input_names))}

    def bounds(self, call: Call[ShloPlan], backend: Backend) -> dict[str, Unsettled]:
        return {"y": ALL_SETTLED}  # Host code has no open question.

    def restrict(self, call: Call[ShloPlan], box: Box) -> Piece[ShloPlan]:
        return Piece(call.with_inputs({"x": crop(call.inputs["x"], box)}), {"y": box})

    def describe_inputs(self, call: Call[ShloPlan], output: str, index: Index) -> list[str]:
        return [describe_element(name, tensor, index if name == "x" else ()) for name, tensor in call.inputs.items()]

    def _check_parameters(self, inputs: Tensors, storage: Format, expressed: Format) -> None:
        for name, fmt in zip(self.input_names[1:], (storage, expressed), strict=True):
            tensor_format(name, inputs[name], [fmt], f"between {expressed} and {storage}")
            require_shape(name, inputs[name], (), "a single value")


class ShloQuantize(_Shlo):
    name = "shlo.quantize"
    input_names = ("x", "zero_point", "scale_inv")
    function = quantize
    attribute_help = {
        "dtype": "the storage type: int4, int8, int16 or int32",
        "min_value": "the least result; by default the type's",
        "max_value": "the greatest result; by default the type's",
        **UNDEFINED_HELP,
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[ShloPlan]:
        expressed, storage = (
            tensor_format("x", inputs["x"], EXPRESSED_TYPES),
            as_format("dtype", attrs["dtype"], STORAGE_TYPES),
        )
        self._check_parameters(inputs, storage, expressed)
        low, high = (
            end if attrs[name] is None else as_int(name, attrs[name], *storage.integer_range)
            for name, end in zip(("min_value", "max_value"), storage.integer_range, strict=True)
        )
        if low > high:
            raise InvalidArgument(f"min_value is {low}; allowed: up to max_value, which is {high}")
        plan = ShloPlan(expressed, storage, low, high, wants_x86(attrs))
        plain = {"dtype": storage.name, "min_value": low, "max_value": high, **undefined_attribute(plan.x86)}
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(storage, inputs["x"].shape)})


class ShloDequantize(_Shlo):
    name = "shlo.dequantize"
    input_names = ("x", "zero_point", "scale")
    function = dequantize
    attribute_help = UNDEFINED_HELP

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[ShloPlan]:
        storage, expressed = (
            tensor_format("x", inputs["x"], STORAGE_TYPES),
            tensor_format("scale", inputs["scale"], EXPRESSED_TYPES),
        )
        self._check_parameters(inputs, storage, expressed)
        plan = ShloPlan(expressed, storage, *storage.integer_range, wants_x86(attrs))
        return Call(
            self, inputs, undefined_attribute(plan.x86), chip, plan, {"y": TensorType(expressed, inputs["x"].shape)}
        )


SHLO_QUANTIZE = ShloQuantize()
SHLO_DEQUANTIZE = ShloDequantize()
