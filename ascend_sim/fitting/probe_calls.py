"""The torch_npu call that gives a probe's result, where there is one.

A call is proposed for each probe, often with the instruction wrapped in a matmul that should add nothing. It is kept
only if, under each reading, the model gives it the probe's bits. So the wrapping cannot mislead `fit`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ascend_sim.base.errors import InvalidArgument
from ascend_sim.calls.call import Attrs, Call
from ascend_sim.calls.quantizers import is_arch35
from ascend_sim.calls.survey import questions_of
from ascend_sim.chips.chip import Chip
from ascend_sim.chips.designs import FAMILIES, FEWEST_FRACTION_BITS, AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.numbers import formats as f
from ascend_sim.numbers.dtypes import Array, format_of, placeholder
from ascend_sim.numbers.formats import Format
from ascend_sim.stimulus.probes import bits, numbers
from ascend_sim.traces.npu import FUNCTIONS
from ascend_sim.traces.npu.carriers import CARRIERS, NUMBERS, Held, carried

FLOAT_MATMUL = "float_matmul"  # torch's own, which the script calls
_WORD_FOR_1 = 0x3F800000
_SHORTEST_SPLIT_SUM = 4096  # for a call with few output tiles, by the vendor's cost model
_EXTREME_DESIGNS = (
    AccumulatorDesign("fma", subnormal_results="kept"),
    AccumulatorDesign(fraction_bits=FEWEST_FRACTION_BITS, result_bits=FEWEST_FRACTION_BITS),
)


class Invocation(NamedTuple):
    """Tensors are in their carriers, and dtypes are torch_npu's numbers."""

    function: str
    args: tuple[Any, ...]
    kwargs: Attrs


def invocation_of(probe: Call[Any]) -> Invocation | None:
    try:
        proposed = _proposed(probe)
        return proposed if proposed and _always_agree(probe, _as_call(proposed, probe)) else None
    except InvalidArgument:
        return None


def _as_call(invocation: Invocation, probe: Call[Any]) -> Call[Any]:
    def held(value: Any) -> Any:
        is_tensor = isinstance(value, np.ndarray)
        return Held(value, tuple(stride // value.itemsize for stride in value.strides)) if is_tensor else value

    if invocation.function == FLOAT_MATMUL:
        return probe.with_inputs({}, hf32="round" if invocation.kwargs["hf32"] else None)
    kwargs = {name: held(value) for name, value in invocation.kwargs.items()}
    return FUNCTIONS[invocation.function].mapping(probe.chip, *map(held, invocation.args), **kwargs).bound(probe.chip)


def _always_agree(probe: Call[Any], call: Call[Any]) -> bool:
    def results(each: Call[Any], chip: Chip) -> list[bytes]:
        return [codes.tobytes() for codes in each.under(chip).run().values()]

    questions = {*questions_of(probe), *questions_of(call)}
    if call.op.products_per_output(call) < _SHORTEST_SPLIT_SUM:
        questions.discard("split_k")
    return all(results(probe, chip) == results(call, chip) for chip in _variants(probe.chip, questions))


def _variants(chip: Chip, questions: set[str]) -> Iterator[Chip]:
    designs = _EXTREME_DESIGNS if questions - QUESTIONS.keys() else ()
    for base in (chip, *(chip.with_accumulators(**dict.fromkeys(FAMILIES, design)) for design in designs)):
        yield base
        for name in sorted(questions & QUESTIONS.keys()):
            others = (each for each in QUESTIONS[name].readings if each != getattr(chip.readings, name))
            yield from (replace(base, readings=replace(base.readings, **{name: each})) for each in others)


def _proposed(probe: Call[Any]) -> Invocation | None:
    x, y = probe.inputs, probe.lead_type.format
    first, *others = (x.get(name) for name in probe.op.input_names)

    def changed(*names: str) -> Attrs:
        return {
            name: probe.attrs[name] for name in names if probe.attrs.get(name) != probe.op.attribute_defaults.get(name)
        }

    match probe.op.name:
        case "cast":
            return _calling("npu_dtype_cast", first, y, **_label("input", x["x"]))
        case "dynamic_quant" | "dynamic_quant_v2":
            function = "npu_dynamic_quant_asymmetric" if "offset" in probe.outputs else "npu_dynamic_quant"
            return _calling(
                function, first, smooth_scales=others[0], dst_type=y, **changed("quant_mode", "dst_type_max")
            )
        case "quantize" | "ascend_quant_v2":
            return _calling("npu_quantize", first, *others, y, probe.attrs["axis"], "scales" in x)
        case "ascend_anti_quant_v2":
            return _calling("npu_anti_quant", first, others[0], offset=others[1], dst_dtype=y)
        case "dequant_bias":
            return _calling("npu_dequant_bias", first, *others, output_dtype=y)
        case "dynamic_block_quant":
            modes = changed("min_scale", "round_mode", "row_block_size", "col_block_size", "dst_type_max")
            return _calling("npu_dynamic_block_quant", first, dst_type=y, **modes)
        case "dynamic_mx_quant":
            modes = changed("axis", "round_mode", "scale_alg", "dst_type_max", "max_low_bound")
            return _calling("npu_dynamic_mx_quant", first, dst_type=y, block_size=probe.attrs["blocksize"], **modes)
        case "quant_conv3d":
            return _convolution(probe)
        case "quant_batch_matmul":
            groups = probe.plan.groups and list(probe.plan.groups)
            return _matmul(x["x1"], x["x2"], x["scale"], y, x.get("bias"), x.get("pertoken_scale"), groups)
        case "mmad_mx":
            return _matmul(x["a"], x["b"], x["b_scale"], y, x.get("bias"), x["a_scale"], [1, 1, 32])
        case "mmad":
            return _sums(probe)
        case "fixpipe":
            return _narrowing(x["acc"], x.get("scale"), y)
    return None


def _sums(probe: Call[Any]) -> Invocation | None:
    a, b, bias, y = probe.inputs["a"], probe.inputs["b"], probe.inputs.get("bias"), probe.lead_type.format
    if format_of(a) == f.FLOAT32:
        is_plain = is_arch35(probe.chip) and len(b) > 1 and (bias is None or bias.ndim == 1)
        return _calling(FLOAT_MATMUL, a, b, bias, hf32=bool(probe.attrs.get("hf32"))) if is_plain else None
    ones = numbers([1], f.FLOAT32) if y == f.INT32 else bits([_WORD_FOR_1], f.UINT64)
    return _matmul(a, b, ones, y, bias)


def _narrowing(acc: Array, words: Array | None, y: Format) -> Invocation:
    """Each row of the accumulator is the bias of one batch entry, whose operands are zeros."""
    (rows, columns), depth = acc.shape, 64
    operand = f.INT8 if format_of(acc) == f.INT32 else f.E4M3
    zeros = placeholder(operand, (rows, 1, depth)), placeholder(operand, (depth, columns))
    if words is not None:
        return _matmul(*zeros, words, y, acc[:, np.newaxis])
    scale, token_scale = numbers(np.ones((1, columns, 2)), f.E8M0), numbers(np.ones((rows, 1, 1, 2)), f.E8M0)
    return _matmul(*zeros, scale, y, acc[:, np.newaxis], token_scale, [1, 1, 32])


def _matmul(
    x1: Array,
    x2: Array,
    scale: Array,
    y: Format,
    bias: Array | None,
    token_scale: Array | None = None,
    groups: list[int] | None = None,
) -> Invocation:
    labels = _label("x1", x1) | _label("x2", x2) | _label("scale", scale) | _label("pertoken_scale", token_scale)
    others = {"pertoken_scale": token_scale, "bias": bias, "output_dtype": y, "group_sizes": groups}
    return _calling("npu_quant_matmul", x1, x2, scale, **others, **labels)


def _convolution(probe: Call[Any]) -> Invocation:
    x, attrs = probe.inputs, probe.attrs
    geometry = list(attrs["strides"][3:]), list(attrs["pads"][2::2]), list(attrs["dilations"][3:])
    modes = attrs["groups"], attrs["offset_x"], attrs["round_mode"], probe.lead_type.format, x.get("bias")
    labels = _label("input", x["x"]) | _label("weight", x["filter"])
    return _calling("npu_quant_conv2d", x["x"][:, :, 0], x["filter"][:, :, 0], x["scale"], *geometry, *modes, **labels)


def _label(name: str, tensor: Array | None) -> dict[str, Format]:
    if tensor is None or CARRIERS.get(format_of(tensor)) != f.UINT8:
        return {}
    return {f"{name}_dtype": format_of(tensor)}


def _calling(function: str, *args: Any, **kwargs: Any) -> Invocation:
    """What is None is left out, so that an older torch_npu may lack it."""

    def passed(value: Any) -> Any:
        if isinstance(value, Format):
            return NUMBERS[value][-1 if CARRIERS.get(value) == f.UINT8 else 0]
        if not isinstance(value, np.ndarray):
            return value
        is_packed_down = format_of(value).is_packed and value.shape[-1] % 2
        return carried("an input", value.T.copy()).T if is_packed_down else carried("an input", value.copy())

    return Invocation(function, tuple(map(passed, args)), {k: passed(v) for k, v in kwargs.items() if v is not None})
