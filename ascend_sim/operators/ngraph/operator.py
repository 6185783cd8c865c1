"""nGraph's Quantize and Dequantize."""

from collections.abc import Collection

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_choice, as_ints, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import FLOAT32, FLOAT64, INT8, INT32, UINT8
from ascend_sim.operators.ngraph import model, native
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES, NgraphPlan
from ascend_sim.operators.shlo.undefined import UNDEFINED_HELP, undefined_attribute, wants_x86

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
    attrs = {"axes": axes, "round_mode": round_mode, "on_undefined": on_undefined}
    return NGRAPH_QUANTIZE.bind({"x": x, "scale": scale, "zero_point": zero_point}, attrs).results(backend)[0]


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
    attrs = {"axes": axes, "on_undefined": on_undefined}
    return NGRAPH_DEQUANTIZE.bind({"x": x, "scale": scale, "zero_point": zero_point}, attrs).results(backend)[0]


class _Ngraph(Operator[NgraphPlan]):
    asks_questions = False  # It is host code.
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

    def follows(self, call: Call[NgraphPlan], name: str) -> tuple[int | None, ...]:
        return call.plan.axes if name in ("scale", "zero_point") else super().follows(call, name)


class NgraphQuantize(_Ngraph):
    name = "ngraph.quantize"
    function = quantize
    attribute_help = {**_AXES_HELP, "round_mode": ", ".join(NGRAPH_ROUND_MODES), **UNDEFINED_HELP}

    def steps(self, dp: Datapath, call: Call[NgraphPlan]) -> dict[str, Signal]:
        return {"y": model.quantize(call.plan, *map(call.codes, self.input_names))}

    def native(self, call: Call[NgraphPlan], kernel: int) -> Tensors:
        return {"y": native.quantize(call.plan, *map(call.codes, self.input_names))}


class NgraphDequantize(_Ngraph):
    name = "ngraph.dequantize"
    function = dequantize
    attribute_help = {**_AXES_HELP, **UNDEFINED_HELP}

    def steps(self, dp: Datapath, call: Call[NgraphPlan]) -> dict[str, Signal]:
        return {"y": model.dequantize(call.plan, *map(call.codes, self.input_names))}

    def native(self, call: Call[NgraphPlan], kernel: int) -> Tensors:
        return {"y": native.dequantize(call.plan, *map(call.codes, self.input_names))}


def _checked_axes(value: object, rank: int) -> list[int]:
    axes = sorted(set(as_ints("axes", list(value) if isinstance(value, set | frozenset) else value)))
    if axes and not 0 <= axes[0] <= axes[-1] < rank:
        raise InvalidArgument(
            f"axes is {value!r}; allowed for an x of rank {rank}: {f'0 to {rank - 1}' if rank else 'none'}"
        )
    return axes


NGRAPH_QUANTIZE = NgraphQuantize()
NGRAPH_DEQUANTIZE = NgraphDequantize()
