"""DynamicBlockQuant."""

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_choice, as_float, as_format, bad_shape, plain_float, tensor_format
from ascend_sim.calls.call import Attrs, Call, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.convert.model import nearest_mode
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Box, Index, box_around
from ascend_sim.numbers.describe import describe_element
from ascend_sim.numbers.dtypes import Array, Shape, codes_of
from ascend_sim.numbers.formats import FLOAT32, HIFLOAT8, Format
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.numbers.values import decode, sign_bit
from ascend_sim.operators.dynamic_block_quant import native
from ascend_sim.operators.dynamic_block_quant.model import BlockQuantPlan, quantize_blocks
from ascend_sim.operators.dynamic_block_quant.ports import BLOCK_QUANT_PORTS

HIFLOAT8_FULL_SCALES = (15, 56, 224, 32768)


def dynamic_block_quant(
    x: Array,
    *,
    min_scale: float = 0.0,
    round_mode: str = "rint",
    dst_type: object = 35,
    row_block_size: int = 1,
    col_block_size: int = 128,
    dst_type_max: float = 0.0,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> tuple[Array, Array]:
    """Quantize to 8 bits with one float32 scale for each block. Returns y and scale."""
    attrs = {"min_scale": min_scale, "round_mode": round_mode, "dst_type": dst_type, "dst_type_max": dst_type_max}
    blocks = {"row_block_size": row_block_size, "col_block_size": col_block_size}
    y, scale = DYNAMIC_BLOCK_QUANT.bind({"x": x}, attrs | blocks, chip).results(backend)
    return y, scale


class DynamicBlockQuant(Operator[BlockQuantPlan]):
    name = "dynamic_block_quant"
    input_names = ("x",)
    output_names = ("y", "scale")
    function = dynamic_block_quant
    ports = BLOCK_QUANT_PORTS
    ttk = Ttk("dst_type")
    bound_piece_elements = 1 << 19  # few elements get a row, and each piece tries every reading of the divider
    attribute_help = {
        "min_scale": "not negative; its reciprocal is an upper limit on the scale",
        "round_mode": "round for hifloat8, otherwise rint",
        "dst_type": "2 int8, 34 hifloat8, 35 float8_e5m2, 36 float8_e4m3fn",
        "row_block_size": "1, 64, 128, 256 or 512",
        "col_block_size": "64, 128, 192 or 256",
        "dst_type_max": "for hifloat8, what the block maximum maps to: 15, 56, 224 or 32768; 0 is the type's own",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[BlockQuantPlan]:
        x, features, where = inputs["x"], chip.features.block_quant, f"on {chip.name}"
        source = tensor_format("x", x, features.sources, where)
        if x.ndim not in (2, 3) or not x.size:
            raise bad_shape("x", x, "[m, n] or [batch, m, n], not empty")
        target = as_format("dst_type", attrs["dst_type"], features.targets, where)
        round_mode = attrs["round_mode"]
        if features.checks_round_mode or not isinstance(round_mode, str):
            round_mode = as_choice("round_mode", round_mode, [nearest_mode(target)], f"for {target}")
        rows = as_choice("row_block_size", attrs["row_block_size"], features.row_block_sizes, where)
        cols = as_choice("col_block_size", attrs["col_block_size"], features.col_block_sizes, where)
        min_scale, dst_type_max = (as_float(name, attrs[name]) for name in ("min_scale", "dst_type_max"))
        if _to_float32(min_scale) < 0:
            raise InvalidArgument(f"min_scale is {min_scale!r}; allowed: any float32 that is not below 0")
        plan = BlockQuantPlan(source, target, rows, cols, _full_scale(target, dst_type_max), _float32_code(min_scale))
        plain = {
            "min_scale": plain_float(min_scale),
            "round_mode": round_mode,
            "dst_type": target.ge_number,
            "row_block_size": rows,
            "col_block_size": cols,
            "dst_type_max": dst_type_max,
        }
        blocks = (*x.shape[:-2], -(-x.shape[-2] // rows), -(-x.shape[-1] // cols))
        return Call(
            self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape), "scale": TensorType(FLOAT32, blocks)}
        )

    def steps(self, dp: Datapath, call: Call[BlockQuantPlan]) -> dict[str, Signal]:
        return quantize_blocks(dp, call.plan, np.ascontiguousarray(call.codes("x")))

    def native(self, call: Call[BlockQuantPlan], kernel: int) -> Tensors:
        return dict(zip(call.outputs, native.run(call.chip, call.plan, call.codes("x"), kernel), strict=True))

    def tuned_masks(self, call: Call[BlockQuantPlan], kernel: int) -> dict[str, Mask]:
        return native.masks(call, kernel)

    def follows(self, call: Call[BlockQuantPlan], name: str) -> Shape:
        return tuple(range(call.inputs["x"].ndim))

    def granule(self, call: Call[BlockQuantPlan]) -> Shape:
        return call.plan.block(call.inputs["x"].ndim)

    def essentials(self, call: Call[BlockQuantPlan], output: str, index: Index) -> list[Call[BlockQuantPlan]]:
        x, (_, largest) = call.inputs["x"], self._block_of(call, output, index)
        kept = np.transpose(list(dict.fromkeys([largest, index] if output == "y" else [largest])))
        return [call.with_inputs({"x": x[tuple(kept)][np.newaxis]})]

    def describe_inputs(self, call: Call[BlockQuantPlan], output: str, index: Index) -> list[str]:
        x, (box, largest) = call.inputs["x"], self._block_of(call, output, index)
        extent = ", ".join(f"{cut.start}:{cut.stop}" for cut in box)
        lines = [f"block x[{extent}], largest magnitude at {describe_element('x', x, largest)}"]
        return [describe_element("x", x, index), *lines] if output == "y" else lines

    def _block_of(self, call: Call[BlockQuantPlan], output: str, index: Index) -> tuple[Box, Index]:
        """An element's block, and the place of its largest magnitude."""
        x = call.inputs["x"]
        box = box_around(self.lead_index(call, output, index), x.shape, self.granule(call))
        block = codes_of(x[box])
        magnitudes = block & block.dtype.type(sign_bit(call.plan.source) - 1)
        within = np.unravel_index(magnitudes.argmax(), block.shape)
        return box, tuple(cut.start + int(at) for cut, at in zip(box, within, strict=True))


def _float32_code(value: float) -> int:
    """The default, 0.0, skips the model's rounding, which costs more than all the rest of validation."""
    return int(encode(value, FLOAT32)) if np.float64(value).view(np.uint64) else 0


def _to_float32(value: float) -> float:
    """By the model's rounding, since the host's may flush subnormals."""
    return float(decode(encode(value, FLOAT32), FLOAT32)) if value else value


def _full_scale(target: Format, dst_type_max: float) -> int:
    given, allowed = _to_float32(dst_type_max), (0, *(HIFLOAT8_FULL_SCALES if target == HIFLOAT8 else ()))
    if given not in allowed:
        raise not_one_of("dst_type_max", dst_type_max, allowed, f"for {target}")
    return int(given or (largest_finite(target) if target.is_float else target.integer_range[1]))


DYNAMIC_BLOCK_QUANT = DynamicBlockQuant()
