"""The Cast instruction."""

from ascend_sim.chips import Chip
from ascend_sim.dtypes import Array
from ascend_sim.formats import E4M3, E5M2, FLOAT16, FLOAT32, HIFLOAT8, Format
from ascend_sim.model.bounds.candidates import Unsettled
from ascend_sim.model.bounds.casting import cast_bounds
from ascend_sim.ops.arguments import as_bool, as_choice, as_format, tensor_format
from ascend_sim.ops.backend import Backend
from ascend_sim.ops.binding import apply
from ascend_sim.ops.boxes import Box, Index, crop
from ascend_sim.ops.describe import describe_element
from ascend_sim.ops.operator import Attrs, Call, Operator, Piece, Tensors, TensorType
from ascend_sim.plans import CastPlan
from ascend_sim.profiles import ChipLike

_FIVE_MODES = ("rint", "floor", "ceil", "round", "trunc")


def cast(
    x: Array,
    dtype: object,
    *,
    round_mode: str | None = None,
    saturate: bool,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Convert each element as the Cast instruction does."""
    return apply(CAST, locals())


def round_modes(source: Format, target: Format) -> tuple[str, ...]:
    """The modes that a pair takes, its default first."""
    if target == HIFLOAT8:
        return ("round", "hybrid")
    if target in (E4M3, E5M2):
        return ("rint",)
    return (*_FIVE_MODES, "odd") if (source, target) == (FLOAT32, FLOAT16) else _FIVE_MODES


class Cast(Operator[CastPlan]):
    name = "cast"
    input_names = ("x",)
    function = cast
    attribute_help = {
        "dtype": "the output type; `show CHIP` lists the pairs",
        "round_mode": "rint (default), floor, ceil, round, trunc; odd (float32 to float16); hifloat8: round, hybrid",
        "saturate": "true or false: whether overflow and infinities clamp, and NaN becomes 0",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[CastPlan]:
        x, casts = inputs["x"], chip.features.casts
        source = tensor_format("x", x, casts, f"on {chip.name}")
        target = as_format("dtype", attrs["dtype"], casts[source.name], f"from {source} on {chip.name}")
        modes, given = round_modes(source, target), attrs["round_mode"]
        unset = given is None or (isinstance(given, str) and given == "none")
        mode = modes[0] if unset else as_choice("round_mode", given, modes, f"from {source} to {target}")
        saturate = as_bool("saturate", attrs["saturate"])
        plain = {"dtype": target.name, "round_mode": mode, "saturate": saturate}
        plan = CastPlan(chip, source, target, mode, saturate)
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def compute(self, call: Call[CastPlan], backend: Backend) -> Tensors:
        return {"y": backend.cast(call.plan, call.codes("x"))}

    def bounds(self, call: Call[CastPlan], backend: Backend) -> dict[str, Unsettled]:
        return {"y": cast_bounds(call.plan, call.codes("x"))}

    def restrict(self, call: Call[CastPlan], box: Box) -> Piece[CastPlan]:
        return Piece(call.with_inputs({"x": crop(call.inputs["x"], box)}), {"y": box})

    def describe_inputs(self, call: Call[CastPlan], output: str, index: Index) -> list[str]:
        return [describe_element("x", call.inputs["x"], index)]


CAST = Cast()
