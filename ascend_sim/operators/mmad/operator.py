"""The Cube's Mmad instruction."""

from typing import NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import as_choice, bad_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.accumulate.model import accumulator_format
from ascend_sim.datapath.accumulate.step import accumulate
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.describe import code_at, describe_code, describe_element
from ascend_sim.numbers.dtypes import Array, format_of
from ascend_sim.numbers.formats import E4M3, E5M2, FLOAT32, Format
from ascend_sim.operators.mmad.model import Product
from ascend_sim.operators.mmad.ports import MMAD_PORTS
from ascend_sim.operators.mmad.screening import Screened, screened_masks
from ascend_sim.operators.mmad.stack import shorter_side

_SHOWN_OPERANDS = 4


def mmad(
    a: Array,
    b: Array,
    bias: Array | None = None,
    *,
    hf32: str | None = None,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Multiply a (m, k) by b (k, n) into an int32 or float32 accumulator that starts at the bias, (n,) or (m, n)."""
    return MMAD.bind({"a": a, "b": b, "bias": bias}, {"hf32": hf32}, chip).results(backend)[0]


class MmadPlan(NamedTuple):
    a: Format
    b: Format


def product_of(call: Call[MmadPlan]) -> Product:
    return Product.of(
        (call.plan.a, call.plan.b),
        call.codes("a"),
        call.codes("b"),
        call.optional_codes("bias"),
        call.attrs.get("hf32"),
    )


class Mmad(Operator[MmadPlan]):
    name = "mmad"
    input_names = ("a", "b", "bias")
    accumulator_names = ("y",)
    function = mmad
    ports = MMAD_PORTS
    attribute_help = {
        "hf32": "for float32 operands, how each is first rounded to HF32: rint or round; by default not at all"
    }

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
            if inputs["bias"].shape not in (y.shape[1:], y.shape):
                raise bad_shape(
                    "bias", inputs["bias"], f"{list(y.shape[1:])}, one value for each column, or {list(y.shape)}"
                )
        plain = {}
        if attrs["hf32"] is not None:
            if a_format != FLOAT32:
                raise InvalidArgument(
                    f"hf32 is {attrs['hf32']!r}; allowed only for float32 operands, and a is {a_format}"
                )
            plain["hf32"] = as_choice("hf32", attrs["hf32"], ("rint", "round"))
        return Call(self, inputs, plain, chip, MmadPlan(a_format, b_format), {"y": y})

    def steps(self, dp: Datapath, call: Call[MmadPlan]) -> dict[str, Signal]:
        if call.inputs["b"].size:
            return {"y": accumulate(dp, product_of(call))}
        return {"y": np.zeros(call.lead_type.shape, np.uint32) + (call.codes("bias") if "bias" in call.inputs else 0)}

    def tuned_masks(self, call: Call[MmadPlan], kernel: int) -> dict[str, Mask] | None:
        if not call.inputs["b"].size:
            return None
        return screened_masks(
            call, kernel, lambda dp, part: Screened.of_sums(dp, candidates(dp, product_of(part), roughly=True))
        )

    def native(self, call: Call[MmadPlan], kernel: int) -> Tensors:
        return {"y": product_of(call).native(call.chip, kernel)}

    def follows(self, call: Call[MmadPlan], name: str) -> tuple[int | None, ...]:
        return {"a": (0, None), "b": (None, 1)}.get(name) or super().follows(call, name)

    def shared_axis(self, call: Call[MmadPlan]) -> int | None:
        return shorter_side(call.lead_type.shape)

    def sums(self, call: Call[MmadPlan]) -> Product:
        return product_of(call)

    def products_per_output(self, call: Call[MmadPlan]) -> int:
        return len(call.inputs["b"])

    def describe_inputs(self, call: Call[MmadPlan], output: str, index: Index) -> list[str]:
        row, column = index
        lines = [
            describe_vector(f"a[{row}, :]", call.inputs["a"][row]),
            describe_vector(f"b[:, {column}]", call.inputs["b"][:, column]),
        ]
        bias = call.inputs.get("bias")
        return lines if bias is None else [*lines, describe_element("bias", bias, index[-bias.ndim :])]


def describe_vector(label: str, vector: Array) -> str:
    shown = [describe_code(code_at(vector, (k,)), format_of(vector)) for k in range(min(len(vector), _SHOWN_OPERANDS))]
    more = f", ... ({len(vector):,} in all)" if len(vector) > len(shown) else ""
    return f"{label} = {', '.join(shown) or 'nothing'}{more}"


MMAD = Mmad()
