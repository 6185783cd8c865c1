"""DynamicMxQuant and AntiMxQuant."""

import itertools
import math
from dataclasses import replace

import numpy as np

from ascend_sim.base.errors import InvalidArgument, not_one_of
from ascend_sim.calls.arguments import as_choice, as_float, as_format, as_int, bad_shape, require_shape, tensor_format
from ascend_sim.calls.call import Attrs, Call, Piece, Tensors, TensorType
from ascend_sim.calls.interfaces import Ttk
from ascend_sim.calls.operator import Operator
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.chips.chip import CHIPS, Chip
from ascend_sim.chips.profiles import ChipLike
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.forked import Signal
from ascend_sim.datapath.group.model import magnitudes
from ascend_sim.datapath.paths import Datapath
from ascend_sim.datapath.unsettled import Mask
from ascend_sim.numbers.boxes import Box, Index, box_around
from ascend_sim.numbers.describe import describe_element
from ascend_sim.numbers.dtypes import Array, Shape, codes_of
from ascend_sim.numbers.formats import BFLOAT16, E1M2, E2M1, E4M3, E5M2, E8M0, FLOAT16, FLOAT32, Format
from ascend_sim.numbers.paired import MX_BLOCK, paired_shape
from ascend_sim.numbers.rounding import largest_finite
from ascend_sim.numbers.values import decode
from ascend_sim.operators.microscaling import model, native
from ascend_sim.operators.microscaling.model import MxPlan
from ascend_sim.operators.microscaling.ports import MX_QUANT_PORTS

WIDE_TYPES = (FLOAT16, BFLOAT16, FLOAT32)
SCALE_ALGS = {E5M2: (0, 1), E4M3: (0, 1), E2M1: (0, 2), E1M2: (0,)}  # of each element type
_MAX_RANK = 7


def dynamic_mx_quant(
    x: Array,
    *,
    axis: int = -1,
    round_mode: str = "rint",
    dst_type: object = 40,
    blocksize: int = 32,
    scale_alg: int = 0,
    dst_type_max: float = 0.0,
    max_low_bound: float = 0.0,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> tuple[Array, Array]:
    """Quantize to 8-bit or 4-bit floats with one power of two for each block. Returns y and mxscale."""
    attrs = {"axis": axis, "round_mode": round_mode, "dst_type": dst_type, "blocksize": blocksize}
    rule = {"scale_alg": scale_alg, "dst_type_max": dst_type_max, "max_low_bound": max_low_bound}
    y, mxscale = DYNAMIC_MX_QUANT.bind({"x": x}, attrs | rule, chip).results(backend)
    return y, mxscale


def anti_mx_quant(
    x: Array,
    mxscale: Array,
    *,
    axis: int = -1,
    dst_type: object = 27,
    chip: ChipLike = "ascend950",
    backend: str | None = None,
) -> Array:
    """Multiply each block of 32 8-bit or 4-bit floats by its power of two."""
    call = ANTI_MX_QUANT.bind({"x": x, "mxscale": mxscale}, {"axis": axis, "dst_type": dst_type}, chip)
    return call.results(backend)[0]


class _Microscaling(Operator[MxPlan]):
    """Pieces are whole pairs of blocks, so that each has its own part of mxscale."""

    def granule(self, call: Call[MxPlan]) -> Shape:
        plan, shape = call.plan, call.lead_type.shape
        steps = [1] * (len(shape) - 1) + [2 if plan.source.is_packed or plan.target.is_packed else 1]
        pair = 2 * plan.blocksize
        pairs, tail = divmod(shape[plan.axis], pair)
        # Where a short tail alone would be no valid call, the step is one that leaves it more to go with.
        is_refused = pairs and 0 < tail < _least_length(plan, len(shape))
        steps[plan.axis] = pair * (next(n for n in itertools.count(2) if pairs % n) if is_refused else 1)
        return tuple(steps)

    def restrict(self, call: Call[MxPlan], box: Box) -> Piece[MxPlan]:
        axis, pair = call.plan.axis, 2 * call.plan.blocksize
        pairs = slice(box[axis].start // pair, -(-box[axis].stop // pair))
        boxes = {"x": box, "y": box, "mxscale": (*box[:axis], pairs, *box[axis + 1 :], slice(0, 2))}
        inputs = {name: tensor[boxes[name]] for name, tensor in call.inputs.items()}
        return Piece(call.with_inputs(inputs), {name: boxes[name] for name in call.outputs})

    def lead_index(self, call: Call[MxPlan], output: str, index: Index) -> Index:
        """A spare slot goes with the last block."""
        if output == "y":
            return index
        axis = call.plan.axis
        start = min((2 * index[axis] + index[-1]) * call.plan.blocksize, call.lead_type.shape[axis] - 1)
        return (*index[:axis], start, *index[axis + 1 : -1])


class DynamicMxQuant(_Microscaling):
    name = "dynamic_mx_quant"
    input_names = ("x",)
    output_names = ("y", "mxscale")
    function = dynamic_mx_quant
    ports = MX_QUANT_PORTS
    ttk = Ttk("dst_type")
    attribute_help = {
        "axis": "along which blocks run",
        "round_mode": "rint; for the 4-bit types also round and floor",
        "dst_type": "35 float8_e5m2, 36 float8_e4m3fn, 40 float4_e2m1fn, 41 float4_e1m2",
        "blocksize": "a multiple of 32, up to 1024",
        "scale_alg": "0 from the maximum's exponent; 1 (float8) or 2 (float4_e2m1fn) rounded up, so that it fits",
        "dst_type_max": "for scale_alg 2, what the block maximum may come out as: 6 to 12; 0 means 6",
        "max_low_bound": "for scale_alg 1, the least that a block maximum other than 0 counts as",
    }

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[MxPlan]:
        _require_mx(self.name, chip)
        x = inputs["x"]
        source = tensor_format("x", x, WIDE_TYPES)
        target = as_format("dst_type", attrs["dst_type"], SCALE_ALGS)
        _require_rows(x, target.is_packed)
        if not x.size:
            raise bad_shape("x", x, "one that is not empty")
        axis, where = as_int("axis", attrs["axis"], -x.ndim, x.ndim - 1), f"for {target}"
        mode = as_choice("round_mode", attrs["round_mode"], round_modes(target), where)
        alg = as_choice("scale_alg", attrs["scale_alg"], SCALE_ALGS[target], where)
        blocksize = as_int("blocksize", attrs["blocksize"], MX_BLOCK, 1024)
        if blocksize % MX_BLOCK:
            raise InvalidArgument(f"blocksize is {blocksize}; allowed: a multiple of 32, up to 1024")
        if source == FLOAT32 or alg == 2:
            as_choice("blocksize", blocksize, [MX_BLOCK], "with scale_alg 2" if alg == 2 else "for float32")
        limit, least = (_as_float32(name, attrs[name]) for name in ("dst_type_max", "max_low_bound"))
        if limit and not 6 <= limit <= 12:
            raise InvalidArgument(f"dst_type_max is {attrs['dst_type_max']!r}; allowed: 0, or 6 to 12")
        if not 0 <= least < math.inf or (least and alg != 1):
            allowed = "a finite float32 that is not below 0" if alg == 1 else "0, unless scale_alg is 1"
            raise InvalidArgument(f"max_low_bound is {attrs['max_low_bound']!r}; allowed: {allowed}")
        plan = MxPlan(source, target, axis % x.ndim, blocksize, mode)
        if alg == 1:
            plan = replace(plan, rule="ceiling", limit=largest_finite(target), least_maximum=abs(least))
        elif alg == 2:
            plan = replace(plan, rule="threshold" if limit in (0, 6, 7) else "product", limit=limit or 6.0)
        if x.shape[axis] < _least_length(plan, x.ndim):
            reason = "for float32" if source == FLOAT32 else "with scale_alg 2, unless it is the last"
            raise bad_shape("x", x, f"at least {MX_BLOCK} along axis {axis} {reason}")
        plain = {"axis": axis, "round_mode": mode, "dst_type": target.ge_number, "blocksize": blocksize}
        plain |= {"scale_alg": alg, "dst_type_max": limit, "max_low_bound": least}
        scales = TensorType(E8M0, paired_shape(x.shape, plan.axis, blocksize))
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape), "mxscale": scales})

    def steps(self, dp: Datapath, call: Call[MxPlan]) -> dict[str, Signal]:
        return model.quantize(dp, call.plan, np.ascontiguousarray(call.codes("x")))

    def native(self, call: Call[MxPlan], kernel: int) -> Tensors:
        return native.quantize(call).codes(kernel)

    def tuned_masks(self, call: Call[MxPlan], kernel: int) -> dict[str, Mask]:
        return native.quantize(call).masks(kernel)

    def describe_inputs(self, call: Call[MxPlan], output: str, index: Index) -> list[str]:
        x, plan = call.inputs["x"], call.plan
        if output != "y" and (2 * index[plan.axis] + index[-1]) * plan.blocksize >= x.shape[plan.axis]:
            return ["the spare slot after an odd number of blocks"]
        box = box_around(self.lead_index(call, output, index), x.shape, plan.block(x.ndim))
        largest = [cut.start for cut in box]
        largest[plan.axis] += int(magnitudes.correct(codes_of(x[box]), plan.source).argmax())
        extent = ", ".join(f"{cut.start}:{cut.stop}" for cut in box)
        line = f"block x[{extent}], largest magnitude at {describe_element('x', x, tuple(largest))}"
        return [describe_element("x", x, index), line] if output == "y" else [line]


class AntiMxQuant(_Microscaling):
    name = "anti_mx_quant"
    input_names = ("x", "mxscale")
    function = anti_mx_quant
    attribute_help = {"axis": "the last", "dst_type": "0 float32, 1 float16, 27 bfloat16"}

    def validate(self, inputs: Tensors, attrs: Attrs, chip: Chip) -> Call[MxPlan]:
        _require_mx(self.name, chip)
        x = inputs["x"]
        source, target = tensor_format("x", x, SCALE_ALGS), as_format("dst_type", attrs["dst_type"], WIDE_TYPES)
        _require_rows(x, source.is_packed)
        axis = as_choice("axis", attrs["axis"], [-1, x.ndim - 1])
        tensor_format("mxscale", inputs["mxscale"], [E8M0])
        require_shape("mxscale", inputs["mxscale"], paired_shape(x.shape, x.ndim - 1), "a pair for each 64 of x")
        plain, plan = {"axis": axis, "dst_type": target.ge_number}, MxPlan(source, target, x.ndim - 1)
        return Call(self, inputs, plain, chip, plan, {"y": TensorType(target, x.shape)})

    def steps(self, dp: Datapath, call: Call[MxPlan]) -> dict[str, Signal]:
        return model.dequantize(dp, call.plan, call.codes("x"), call.codes("mxscale"))

    def native(self, call: Call[MxPlan], kernel: int) -> Tensors:
        return native.dequantize(call).codes(kernel)

    def tuned_masks(self, call: Call[MxPlan], kernel: int) -> dict[str, Mask]:
        return native.dequantize(call).masks(kernel)

    def describe_inputs(self, call: Call[MxPlan], output: str, index: Index) -> list[str]:
        places = {"x": index, "mxscale": (*index[:-1], *divmod(index[-1] // MX_BLOCK, 2))}
        return [describe_element(name, call.inputs[name], place) for name, place in places.items()]


def round_modes(target: Format) -> tuple[str, ...]:
    return ("rint", "round", "floor") if target.is_packed else ("rint",)


def _require_mx(name: str, chip: Chip) -> None:
    if not is_arch35(chip):
        raise not_one_of("chip", chip.name, [each.name for each in CHIPS.values() if is_arch35(each)], f"for {name}")


def _require_rows(x: Array, is_packed: bool) -> None:
    if not 1 <= x.ndim <= _MAX_RANK:
        raise bad_shape("x", x, f"1 to {_MAX_RANK} dimensions")
    if is_packed and x.shape[-1] % 2:
        raise bad_shape("x", x, "an even last dimension, as two 4-bit floats share a byte")


def _least_length(plan: MxPlan, rank: int) -> int:
    """Of the axis. With scale_alg 2, a shorter one could reach a fallback kernel that has other thresholds."""
    may_fall_back = plan.rule in ("threshold", "product") and plan.axis != rank - 1
    return MX_BLOCK if plan.source == FLOAT32 or may_fall_back else 1


def _as_float32(name: str, value: object) -> float:
    """By the model's rounding, since the host's may flush subnormals. The default, 0.0, skips its cost."""
    number = as_float(name, value)
    return float(decode(encode(number, FLOAT32), FLOAT32)) if number else 0.0


DYNAMIC_MX_QUANT, ANTI_MX_QUANT = DynamicMxQuant(), AntiMxQuant()
