"""The Cube's MmadMx instruction."""

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.arguments import bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.accumulate.bounds import candidates
from ascend_sim.datapath.accumulate.scaled_sum import LANES_PER_SCALE
from ascend_sim.datapath.accumulate.step import accumulate
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Index
from ascend_sim.numbers.describe import describe_element
from ascend_sim.numbers.dtypes import Array
from ascend_sim.numbers.formats import E1M2, E2M1, E4M3, E5M2, E8M0, FLOAT32
from ascend_sim.operators.mmad.operator import MmadPlan, describe_vector
from ascend_sim.operators.mmad.screening import Screened, screened_masks
from ascend_sim.operators.mmad.stack import shorter_side
from ascend_sim.operators.mmad_mx import native
from ascend_sim.operators.mmad_mx.model import LANES_PER_PAIR, ScaledStack
from ascend_sim.operators.mmad_mx.ports import MMAD_MX_PORTS

FLOAT8, FLOAT4 = (E4M3, E5M2), (E2M1, E1M2)


def mmad_mx(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    bias: Array | None = None,
    *,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Multiply a (m, k) by b (k, n), each with a power of two for every 32 values of k, into a float32 accumulator."""
    inputs = {"a": a, "b": b, "a_scale": a_scale, "b_scale": b_scale, "bias": bias}
    return MMAD_MX.bind(inputs, {}, chip).results(backend)[0]


def sums_of(call: Call[MmadPlan]) -> ScaledStack:
    a, b, a_scale, b_scale = map(call.codes, ("a", "b", "a_scale", "b_scale"))
    return ScaledStack.padded(call.plan, a, b, (a_scale, b_scale), call.optional_codes("bias"), splits=False)


class MmadMx(Operator[MmadPlan]):
    name = "mmad_mx"
    input_names = ("a", "b", "a_scale", "b_scale", "bias")
    accumulator_names = ("y",)
    function = mmad_mx
    ports = MMAD_MX_PORTS

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[MmadPlan]:
        if chip.features.kernel_family != "arch35":
            raise InvalidArgument(f"chip is {chip.name}, which has no mmad_mx")
        a, b = inputs["a"], inputs["b"]
        a_format = tensor_format("a", a, FLOAT8 + FLOAT4)
        b_format = tensor_format("b", b, FLOAT8 if a_format in FLOAT8 else FLOAT4, f"when a is {a_format}")
        if a.ndim != 2:
            raise bad_shape("a", a, "[m, k]")
        if b.ndim != 2 or len(b) != a.shape[1]:
            raise bad_shape("b", b, f"[{a.shape[1]}, n], as a is {list(a.shape)}")
        m, (k, n) = len(a), b.shape
        blocks, pairs = -(-k // LANES_PER_SCALE), -(-k // LANES_PER_PAIR)
        for name, plain, paired in (("a_scale", [m, blocks], [m, pairs, 2]), ("b_scale", [blocks, n], [pairs, n, 2])):
            tensor_format(name, inputs[name], [E8M0])
            if list(inputs[name].shape) not in (plain, paired):
                raise bad_shape(name, inputs[name], f"{plain}, one code for every 32 values of k, or in pairs {paired}")
        if "bias" in inputs:
            tensor_format("bias", inputs["bias"], [FLOAT32])
            require_shape("bias", inputs["bias"], (n,), "one value for each column")
        return Call(self, inputs, {}, chip, MmadPlan(a_format, b_format), {"y": TensorType(FLOAT32, (m, n))})

    def steps(self, dp: Datapath, call: Call[MmadPlan]) -> dict[str, Signal]:
        if call.inputs["b"].size:
            return {"y": accumulate(dp, sums_of(call))}
        return {"y": np.zeros(call.lead_type.shape, np.uint32) + (call.codes("bias") if "bias" in call.inputs else 0)}

    def tuned_masks(self, call: Call[MmadPlan], kernel: int) -> dict[str, Mask] | None:
        if not call.inputs["b"].size:
            return None
        return screened_masks(
            call, kernel, lambda dp, part: Screened.of_sums(dp, candidates(dp, sums_of(part), roughly=True))
        )

    def native(self, call: Call[MmadPlan], kernel: int) -> Tensors:
        a, b, *scales = map(call.codes, ("a", "b", "a_scale", "b_scale"))
        return {"y": native.multiply(call.chip, call.plan, a, b, scales, call.optional_codes("bias"), kernel)}

    def follows(self, call: Call[MmadPlan], name: str) -> tuple[int | None, ...]:
        if name in ("bias", "y"):
            return super().follows(call, name)
        return ((0, None, None) if name in ("a", "a_scale") else (None, 1, None))[: call.inputs[name].ndim]

    def shared_axis(self, call: Call[MmadPlan]) -> int | None:
        return shorter_side(call.lead_type.shape)

    def sums(self, call: Call[MmadPlan]) -> ScaledStack:
        return sums_of(call)

    def products_per_output(self, call: Call[MmadPlan]) -> int:
        return len(call.inputs["b"])

    def describe_inputs(self, call: Call[MmadPlan], output: str, index: Index) -> list[str]:
        (row, column), inputs = index, call.inputs
        return [
            *(describe_vector(f"{name}[{row}, :]", inputs[name][row].ravel()) for name in ("a", "a_scale")),
            *(describe_vector(f"{name}[:, {column}]", inputs[name][:, column].ravel()) for name in ("b", "b_scale")),
            *([describe_element("bias", inputs["bias"], (column,))] if "bias" in inputs else []),
        ]


MMAD_MX = MmadMx()
