"""TransQuantParamV2."""

import numpy as np

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array, Shape
from ascend_sim.formats import FLOAT32, UINT64
from ascend_sim.model.bounds.candidates import ALL_SETTLED, Unsettled
from ascend_sim.ops.arguments import as_choice, bad_shape, tensor_format
from ascend_sim.ops.backend import Backend
from ascend_sim.ops.binding import apply
from ascend_sim.ops.boxes import Box, Index
from ascend_sim.ops.describe import describe_element
from ascend_sim.ops.operator import Attrs, Call, Operator, Piece, Tensors, TensorType
from ascend_sim.plans import PackPlan
from ascend_sim.profiles import ChipLike


def trans_quant_param_v2(
    scale: Array,
    offset: Array | None = None,
    *,
    round_mode: int = 0,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Pack float32 scales, cut to fp19, and offsets into 64-bit scale words."""
    return apply(TRANS_QUANT_PARAM_V2, locals())


class TransQuantParamV2(Operator[PackPlan]):
    name = "trans_quant_param_v2"
    input_names = ("scale", "offset")
    function = trans_quant_param_v2
    attribute_help = {"round_mode": "0 truncates the scale; 1 rounds it to nearest even and flushes subnormals"}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[PackPlan]:
        for name, tensor in inputs.items():
            tensor_format(name, tensor, [FLOAT32])
        mode = as_choice("round_mode", attrs["round_mode"], (0, 1))
        shape = _output_shape(inputs["scale"], inputs.get("offset"), chip)
        return Call(self, inputs, {"round_mode": mode}, chip, PackPlan(mode), {"y": TensorType(UINT64, shape)})

    def compute(self, call: Call[PackPlan], backend: Backend) -> Tensors:
        spread = {name: np.broadcast_to(call.codes(name), call.outputs["y"].shape) for name in call.inputs}
        return {"y": backend.trans_quant_param_v2(call.plan, spread["scale"], spread.get("offset"))}

    def bounds(self, call: Call[PackPlan], backend: Backend) -> dict[str, Unsettled]:
        return {"y": ALL_SETTLED}  # The kernel source gives every step.

    def restrict(self, call: Call[PackPlan], box: Box) -> Piece[PackPlan]:
        cropped = {name: tensor[box[-tensor.ndim :]] for name, tensor in call.inputs.items() if tensor.size > 1}
        return Piece(call.with_inputs(cropped), {"y": box})

    def describe_inputs(self, call: Call[PackPlan], output: str, index: Index) -> list[str]:
        return [
            describe_element(name, tensor, index[-tensor.ndim :] if tensor.size > 1 else (0,) * tensor.ndim)
            for name, tensor in call.inputs.items()
        ]


def _output_shape(scale: Array, offset: Array | None, chip: Chip) -> Shape:
    """The vendor's checks pass more pairs, but on those its layers disagree or its kernel overruns memory."""
    if scale.ndim not in (1, 2) or not scale.size:
        raise bad_shape("scale", scale, "[n], [1, n] or [g, n], not empty")
    grouped = scale.ndim == 2 and len(scale) > 1
    if grouped and not chip.features.grouped_scales:
        raise bad_shape("scale", scale, f"[n] or [1, n] on {chip.name}")
    if offset is None:
        return scale.shape
    if grouped:
        raise bad_shape("scale", scale, "[n] or [1, n] when there is an offset")
    if scale.shape == (1,):
        if offset.ndim != 1 or not offset.size:
            raise bad_shape("offset", offset, "[n], not empty, with a scale of shape [1]")
        return offset.shape
    allowed = dict.fromkeys([scale.shape, scale.shape[-1:], (1,) * scale.ndim, (1,)])
    if offset.shape not in allowed:
        raise bad_shape(
            "offset", offset, f"{', '.join(str(list(s)) for s in allowed)} with a scale of shape {list(scale.shape)}"
        )
    return scale.shape


TRANS_QUANT_PARAM_V2 = TransQuantParamV2()
