"""TensorFlow Lite's shlo_ref Quantize and Dequantize."""

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_format, as_int, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import BFLOAT16, FLOAT16, FLOAT32, INT4, INT8, INT16, INT32, Format
from ascend_sim.operators.shlo import model, native
from ascend_sim.operators.shlo.model import ShloPlan
from ascend_sim.operators.shlo.undefined import UNDEFINED_HELP, undefined_attribute, wants_x86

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
    attrs = {"dtype": dtype, "min_value": min_value, "max_value": max_value, "on_undefined": on_undefined}
    return SHLO_QUANTIZE.bind({"x": x, "zero_point": zero_point, "scale_inv": scale_inv}, attrs).results(backend)[0]


def dequantize(
    x: Array, zero_point: Array, scale: Array, *, on_undefined: str = "raise", backend: str | None = None
) -> Array:
    """Dequantize as shlo_ref does: round x - zero_point to the scale's type, then multiply."""
    inputs = {"x": x, "zero_point": zero_point, "scale": scale}
    return SHLO_DEQUANTIZE.bind(inputs, {"on_undefined": on_undefined}).results(backend)[0]


class _Shlo(Operator[ShloPlan]):
    asks_questions = False  # It is host code.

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

    def steps(self, dp: Datapath, call: Call[ShloPlan]) -> dict[str, Signal]:
        return {"y": model.quantize(call.plan, *map(call.codes, self.input_names))}

    def native(self, call: Call[ShloPlan], kernel: int) -> Tensors:
        return {"y": native.quantize(call.plan, *map(call.codes, self.input_names))}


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

    def steps(self, dp: Datapath, call: Call[ShloPlan]) -> dict[str, Signal]:
        return {"y": model.dequantize(call.plan, *map(call.codes, self.input_names))}

    def native(self, call: Call[ShloPlan], kernel: int) -> Tensors:
        return {"y": native.dequantize(call.plan, *map(call.codes, self.input_names))}


SHLO_QUANTIZE = ShloQuantize()
SHLO_DEQUANTIZE = ShloDequantize()
