"""The Cube's Mmad instruction."""

from dataclasses import replace

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, format_of
from ascend_sim.formats import E4M3, E5M2, FLOAT32, INT32, Format
from ascend_sim.model.bounds.candidates import Unsettled
from ascend_sim.model.bounds.cube import mmad_bounds
from ascend_sim.ops.arguments import bad_shape, require_shape, tensor_format
from ascend_sim.ops.backend import Backend
from ascend_sim.ops.binding import apply
from ascend_sim.ops.boxes import Box, Index
from ascend_sim.ops.describe import code_at, describe_code, describe_element
from ascend_sim.ops.operator import Attrs, Call, Operator, Piece, Tensors, TensorType
from ascend_sim.plans import MmadPlan
from ascend_sim.profiles import ChipLike

_SHOWN_OPERANDS = 4


def mmad(
    a: Array, b: Array, bias: Array | None = None, *, chip: ChipLike = "ascend950", backend: str | None = None
) -> Array:
    """Multiply a (m, k) by b (k, n) into an int32 or float32 accumulator that starts at the bias (n,)."""
    return apply(MMAD, locals())


def accumulator_format(operand: Format) -> Format:
    return FLOAT32 if operand.is_float else INT32


class Mmad(Operator[MmadPlan]):
    name = "mmad"
    input_names = ("a", "b", "bias")
    accumulator_names = ("y",)
    function = mmad
    attribute_help = {}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[MmadPlan]:
        a, b = inputs["a"], inputs["b"]
        a_format = tensor_format("a", a, chip.features.mmad_operands, f"in the model of {chip.name}")
        partners = (E4M3, E5M2) if a_format in (E4M3, E5M2) else (a_format,)
        b_format = tensor_format("b", b, partners, f"when a is {a_format}")
        if a.ndim != 2:
            raise bad_shape("a", a, "[m, k]")
        if b.ndim != 2 or len(b) != a.shape[1]:
            raise bad_shape("b", b, f"[{a.shape[1]}, n], as a is {list(a.shape)}")
        y = TensorType(accumulator_format(a_format), (len(a), b.shape[1]))
        if "bias" in inputs:
            tensor_format("bias", inputs["bias"], [y.format], f"when a is {a_format}")
            require_shape("bias", inputs["bias"], b.shape[1:], "one value for each column")
        return Call(self, inputs, {}, chip, MmadPlan(chip, a_format, b_format), {"y": y})

    def compute(self, call: Call[MmadPlan], backend: Backend) -> Tensors:
        return {"y": backend.mmad(call.plan, call.codes("a"), call.codes("b"), call.optional_codes("bias"))}

    def bounds(self, call: Call[MmadPlan], backend: Backend) -> dict[str, Unsettled]:
        tensors = call.codes("a"), call.codes("b"), call.optional_codes("bias")
        return {
            "y": mmad_bounds(call.plan, *tensors, lambda chip: backend.mmad(replace(call.plan, chip=chip), *tensors))
        }

    def products_per_output(self, call: Call[MmadPlan]) -> int:
        return len(call.inputs["b"])

    def restrict(self, call: Call[MmadPlan], box: Box) -> Piece[MmadPlan]:
        rows, columns = box
        cropped = {name: t[rows] if name == "a" else t[..., columns] for name, t in call.inputs.items()}
        return Piece(call.with_inputs(cropped), {"y": box})

    def describe_inputs(self, call: Call[MmadPlan], output: str, index: Index) -> list[str]:
        row, column = index
        lines = [
            _operands(f"a[{row}, :]", call.inputs["a"][row]),
            _operands(f"b[:, {column}]", call.inputs["b"][:, column]),
        ]
        return lines + ([describe_element("bias", call.inputs["bias"], (column,))] if "bias" in call.inputs else [])


def _operands(label: str, vector: Array) -> str:
    shown = [describe_code(code_at(vector, (k,)), format_of(vector)) for k in range(min(len(vector), _SHOWN_OPERANDS))]
    more = f", ... ({len(vector):,} in all)" if len(vector) > len(shown) else ""
    return f"{label} = {', '.join(shown) or 'nothing'}{more}"


MMAD = Mmad()
