"""nGraph's Quantize and Dequantize."""

from collections.abc import Collection

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.errors import InvalidArgument
from ascend_sim.formats import FLOAT32, FLOAT64, INT8, INT32, UINT8
from ascend_sim.model.bounds.candidates import ALL_SETTLED, Unsettled
from ascend_sim.ops.arguments import as_choice, as_ints, require_shape, tensor_format
from ascend_sim.ops.backend import Backend
from ascend_sim.ops.binding import apply
from ascend_sim.ops.boxes import Box, Index, crop
from ascend_sim.ops.describe import describe_element
from ascend_sim.ops.frameworks import UNDEFINED_HELP, undefined_attribute, wants_x86
from ascend_sim.ops.operator import Attrs, Call, Operator, Piece, Tensors, TensorType
from ascend_sim.plans import NGRAPH_ROUND_MODES, NgraphPlan

REAL_TYPES = (FLOAT32, FLOAT64)
QUANTIZED_TYPES = (INT8, UINT8, INT32)
_AXES_HELP = {"axes": "the axes of x that scale and zero_point run along; [] for one pair in all"}


def quantize(
    x: Array,
    scale: Array,
    zero_point: Array,
    *,
    axes: Collection[int],
    round_mode: str,
    on_undefined: str = "raise",
    backend: str | None = None,
) -> Array:
    """Quantize as nGraph does: divide by the scale, round in one of nine modes, add the zero point, clamp."""
    return apply(NGRAPH_QUANTIZE, locals())


def dequantize(
    x: Array,
    scale: Array,
    zero_point: Array,
    *,
    axes: Collection[int],
    on_undefined: str = "raise",
    backend: str | None = None,
) -> Array:
    """Dequantize as nGraph does: round x - zero_point to the scale's type, then multiply."""
    return apply(NGRAPH_DEQUANTIZE, locals())


class _Ngraph(Operator[NgraphPlan]):
    input_names = ("x", "scale", "zero_point")
    list_attributes = ("axes",)

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[NgraphPlan]:
        x, quantizes = inputs["x"], "round_mode" in self.attribute_help
        real = tensor_format("scale", inputs["scale"], REAL_TYPES)
        quantized = tensor_format("zero_point", inputs["zero_point"], QUANTIZED_TYPES)
        source, target = (real, quantized) if quantizes else (quantized, real)
        tensor_format("x", x, [source], f"with a {real} scale and a {quantized} zero_point")
        axes = _checked_axes(attrs["axes"], x.ndim)
        for name in ("scale", "zero_point"):
            require_shape(name, inputs[name], tuple(x.shape[axis] for axis in axes), f"x's sizes on axes {axes}")
        rounding = {"round_mode": as_choice("round_mode", attrs["round_mode"], NGRAPH_ROUND_MODES)} if quantizes else {}
        plan = NgraphPlan(real, quantized, tuple(axes), rounding.get("round_mode", ""), wants_x86(attrs))
        plain = {"axes": axes, **rounding, **undefined_attribute(plan.x86)}
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def compute(self, call: Call[NgraphPlan], backend: Backend) -> Tensors:
        return {"y": getattr(backend, self.name.replace(".", "_"))(call.plan, *map(call.codes, self.input_names))}

    def bounds(self, call: Call[NgraphPlan], backend: Backend) -> dict[str, Unsettled]:
        return {"y": ALL_SETTLED}  # Host code has no open question.

    def restrict(self, call: Call[NgraphPlan], box: Box) -> Piece[NgraphPlan]:
        along = tuple(box[axis] for axis in call.plan.axes)
        return Piece(
            call.with_inputs({n: crop(t, box if n == "x" else along) for n, t in call.inputs.items()}), {"y": box}
        )

    def describe_inputs(self, call: Call[NgraphPlan], output: str, index: Index) -> list[str]:
        along = tuple(index[axis] for axis in call.plan.axes)
        return [describe_element(name, tensor, index if name == "x" else along) for name, tensor in call.inputs.items()]


class NgraphQuantize(_Ngraph):
    name = "ngraph.quantize"
    function = quantize
    attribute_help = {**_AXES_HELP, "round_mode": ", ".join(NGRAPH_ROUND_MODES), **UNDEFINED_HELP}


class NgraphDequantize(_Ngraph):
    name = "ngraph.dequantize"
    function = dequantize
    attribute_help = {**_AXES_HELP, **UNDEFINED_HELP}


def _checked_axes(value: object, rank: int) -> list[int]:
    axes = sorted(set(as_ints("axes", list(value) if isinstance(value, set | frozenset) else value)))
    if axes and not 0 <= axes[0] <= axes[-1] < rank:
        raise InvalidArgument(
            f"axes is {value!r}; allowed for an x of rank {rank}: {f'0 to {rank - 1}' if rank else 'none'}"
        )
    return axes


NGRAPH_QUANTIZE = NgraphQuantize()
NGRAPH_DEQUANTIZE = NgraphDequantize()
