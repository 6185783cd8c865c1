"""Hypothesis strategies for profiles and calls. Shapes and attributes shrink; the data come from a drawn seed."""

from dataclasses import replace
from importlib import import_module

import numpy as np
from hypothesis import strategies as st

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950, FIXPIPE_MODES
from ascend_sim.chips.designs import DESIGN_CHOICES, FAMILIES, AccumulatorDesign
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.datapath.codec import encode
from ascend_sim.numbers.dtypes import code_dtype, from_codes
from ascend_sim.numbers.formats import E4M3, E5M2, FLOAT32, HIFLOAT8, INT8, INT32, UINT64, format_named
from ascend_sim.operators import OPERATORS, bind
from ascend_sim.operators.cast.operator import round_modes
from ascend_sim.operators.ngraph.model import NGRAPH_ROUND_MODES
from ascend_sim.operators.quant_conv3d.operator import CONV_TARGETS
from ascend_sim.stimulus.numbers import low_bits, special_codes

pick = st.sampled_from
generators = st.integers(0, 2**32).map(np.random.default_rng)
EDGES = (448, 464, 32768, 40960, 49152, 57344, 61440, 65504, 65520, 65536, 2**24, 2**31, 2.0**-126, 2.0**127, 0.5)


def choose(rng, choices):
    choices = list(choices)
    return choices[rng.integers(len(choices))]


def random_design(rng, **fixed):
    drawn = {name: choose(rng, choices) for name, choices in DESIGN_CHOICES.items()}
    return AccumulatorDesign(**drawn | {"block": choose(rng, [1, 3, 4, 8, 16, 32, 48, 64, 128])} | fixed)


def random_profile(rng, chip=ASCEND950):
    """The chip with a random answer to every question that is open, and any design that keeps its family's floor."""
    readings = {name: choose(rng, q.readings) for name, q in QUESTIONS.items() if chip.is_open(name)}
    designs = {family: _design_above_the_floor(rng, chip, family) for family in open_families(chip)}
    return chip.with_readings(**readings).with_accumulators(**designs)


def any_profile(rng, chip=ASCEND950):
    """Whatever has been observed of the chip, or is taken for granted."""
    return random_profile(rng, knowing_nothing(chip))


def knowing_nothing(chip):
    return replace(chip.reopened(), least_fraction_bits=dict.fromkeys(FAMILIES, 13))


def open_families(chip):
    return [family for family in FAMILIES if chip.is_open(f"accumulators.{family}")]


def floor_of(chip, family):
    return min(chip.least_fraction_bits.get(family, 13), 23)


def _design_above_the_floor(rng, chip, family):
    design, least = random_design(rng), floor_of(chip, family)
    return replace(design, fraction_bits=max(design.fraction_bits, least), result_bits=max(design.result_bits, least))


def _any_bits(rng, fmt, shape):
    return low_bits(rng.integers(0, 2**64, shape, np.uint64), fmt)


def _short_significands(rng, fmt, shape):
    """Few set bits make ties and cancellation common."""
    return encode(rng.integers(-40, 41, shape) * 2.0 ** rng.integers(-4, 3, shape), fmt, saturate=True)


def _normal(rng, fmt, shape):
    return encode(rng.normal(size=shape) * (1 if fmt.is_float else 2.0 ** (fmt.bits // 2)), fmt, saturate=True)


def _near_edges(rng, fmt, shape):
    codes = encode(rng.choice(EDGES, shape) * rng.choice([-1, 1], shape), fmt, saturate=True)
    return low_bits(codes.astype(np.uint64) + rng.integers(-2, 3, shape).astype(np.uint64), fmt)


def _specials(rng, fmt, shape):
    return rng.choice(np.array(special_codes(fmt), code_dtype(fmt)), shape)


def tensor(rng, fmt, shape):
    """One kind of data, with none, a few or many elements of each other kind."""
    kinds = [_any_bits, _short_significands, _normal, _near_edges]
    size = int(np.prod(shape))
    codes = choose(rng, kinds)(rng, fmt, size)
    for kind in (*kinds, _specials):
        codes = np.where(rng.random(size) < choose(rng, [0, 0, 0, 0.01, 0.2]), kind(rng, fmt, size), codes)
    return from_codes(codes.reshape(shape), fmt)


def words(rng, count):
    """Any upper half, over a scale that is ordinary, a power of two or anything."""
    ordinary = encode(rng.normal(size=count) * 2.0 ** rng.integers(-14, 3, count), FLOAT32)
    powers = encode(2.0 ** rng.integers(-3, 2, count), FLOAT32)
    wild = tensor(rng, FLOAT32, count).view(np.uint32)
    scales = np.choose(rng.choice(3, count, p=[0.5, 0.3, 0.2]), [ordinary, powers, wild])
    return _any_bits(rng, UINT64, count) >> np.uint64(32) << np.uint64(32) | scales


def _cast(draw, rng, chip):
    if rng.random() < 0.1:
        scale = float(rng.integers(0, 0x7C00, dtype=np.uint16).view(np.float16)) * choose(rng, [1, -1])
        return {"x": tensor(rng, INT32, (333,))}, {
            "dtype": "float16",
            "deq_scale": scale,
            "saturate": draw(st.booleans()),
        }
    source = format_named(draw(pick(list(chip.features.casts))))
    target = format_named(draw(pick(chip.features.casts[source.name])))
    attrs = {"dtype": target.name, "round_mode": draw(pick(round_modes(source, target)))}
    shape = draw(pick([(), (0,), (333,), (7, 5, 9)]))
    return {"x": tensor(rng, source, shape)}, attrs | {"saturate": draw(st.booleans())}


def _packing(draw, rng, chip):
    scale, offset = draw(pick([((99,), (99,)), ((1,), (70,)), ((1, 50), (1,)), ((1, 50), (50,)), ((65,), None)]))
    inputs = {"scale": tensor(rng, FLOAT32, scale), "offset": offset and tensor(rng, FLOAT32, offset)}
    return inputs, {"round_mode": draw(pick([0, 1]))}


def _bias(draw, rng, operand, shape):
    return tensor(rng, FLOAT32 if operand.is_float else INT32, shape) if draw(st.booleans()) else None


def _mmad(draw, rng, chip):
    a = format_named(draw(pick(chip.features.mmad_operands)))
    b = draw(pick([E4M3, E5M2])) if a in (E4M3, E5M2) else a
    m, n = draw(pick([5, 1, 0, 9])), draw(pick([7, 1, 17, 35]))
    k = draw(pick([0, 1, 2, 16, 32, 33]) | st.integers(3, 150))
    bias = _bias(draw, rng, a, draw(pick([(n,), (m, n)])))
    attrs = {"hf32": draw(pick([None, "rint", "round"]))} if a == FLOAT32 else {}
    return {"a": tensor(rng, a, (m, k)), "b": tensor(rng, b, (k, n)), "bias": bias}, attrs


def _fixpipe(draw, rng, chip):
    mode = draw(pick([mode for mode in FIXPIPE_MODES if mode.name in chip.features.fixpipe_modes]))
    m, n = draw(pick([11, 1, 0])), draw(pick([37, 1, 16]))
    inputs = {"acc": tensor(rng, format_named(mode.source), (m, n))}
    inputs["scale"] = words(rng, draw(pick([n, 1]))) if mode.scaled else None
    attrs = {"dtype": draw(pick(mode.targets)), "round_mode": mode.round_mode}
    return inputs, attrs | {"relu": draw(st.booleans()), "saturate": draw(st.booleans())}


def _block_quant(draw, rng, chip):
    features = chip.features.block_quant
    target = draw(pick(features.targets))
    attrs = {
        "dst_type": target,
        "round_mode": "round" if target == "hifloat8" else "rint",
        "row_block_size": draw(pick(features.row_block_sizes)),
        "col_block_size": draw(pick(features.col_block_sizes)),
        "dst_type_max": draw(pick([0, 15, 56, 224, 32768])) if target == "hifloat8" else 0,
        "min_scale": draw(pick([0.0, 0.0, 0.0, 1.0, 0.03, 700.0, 1e-40, 1e38, -0.0, np.inf, np.nan])),
    }
    shape = draw(pick([(3, 1), (40, 2), (5, 128), (2, 3, 131), (66, 5), (4, 257)]))
    return {"x": tensor(rng, format_named(draw(pick(features.sources))), shape)}, attrs


def _conv(draw, rng, chip):
    operand = draw(pick(list(CONV_TARGETS)))
    target = draw(pick(CONV_TARGETS[operand]))
    groups, group_in, group_out = draw(pick([1, 1, 2, 5])), draw(pick([1, 3, 8, 24, 33])), draw(pick([1, 4, 17]))
    kernel, strides, dilations = ([draw(st.integers(1, top)) for _ in range(3)] for top in (3, 2, 2))
    size = [step * (taps - 1) + draw(st.integers(1, 3)) for step, taps in zip(dilations, kernel, strict=True)]
    x = tensor(rng, operand, (draw(pick([1, 2])), groups * group_in, *size))
    filter = tensor(rng, operand, (groups * group_out, group_in, *kernel))
    inputs = {
        "x": x,
        "filter": filter,
        "scale": words(rng, len(filter)),
        "bias": _bias(draw, rng, operand, (len(filter),)),
    }
    attrs = {
        "dtype": target.ge_number,
        "strides": [1, 1, *strides],
        "dilations": [1, 1, *dilations],
        "pads": [draw(pick([0, 0, 1, 2])) for _ in range(6)],
        "pad_mode": draw(pick(["SPECIFIC", "SPECIFIC", "SAME", "VALID"])),
        "groups": groups,
        "offset_x": draw(pick([0, 5, -1, -7, -128])) if operand == INT8 else 0,
        "round_mode": "round" if target == HIFLOAT8 else "rint",
    }
    if draw(st.booleans()):
        inputs |= {"x": x.transpose(0, 2, 3, 4, 1), "filter": filter.transpose(2, 3, 4, 1, 0)}
        attrs |= {"data_format": "NDHWC", "strides": [1, *strides, 1], "dilations": [1, *dilations, 1]}
    return inputs, attrs


def _shlo(draw, rng, quantizes):
    real = format_named(draw(pick(["float32", "float16", "bfloat16"])))
    storage = format_named(draw(pick(["int4", "int8", "int16", "int32"])))
    inputs = {"x": tensor(rng, real if quantizes else storage, (9, 23)), "zero_point": tensor(rng, storage, ())}
    inputs["scale_inv" if quantizes else "scale"] = tensor(rng, real, ())
    attrs = {"dtype": storage.name} if quantizes else {}
    if quantizes and draw(st.booleans()):
        attrs["min_value"], attrs["max_value"] = sorted(draw(st.integers(*storage.integer_range)) for _ in range(2))
    return inputs, attrs | {"on_undefined": "x86"}


def _ngraph(draw, rng, quantizes):
    real = format_named(draw(pick(["float32", "float64"])))
    quantized = format_named(draw(pick(["int8", "uint8", "int32"])))
    shape, axes = (5, 6, 7), sorted(draw(st.sets(pick([0, 1, 2]))))
    along = tuple(shape[axis] for axis in axes)
    inputs = {"x": tensor(rng, real if quantizes else quantized, shape)}
    inputs |= {"scale": tensor(rng, real, along), "zero_point": tensor(rng, quantized, along)}
    attrs = {"round_mode": draw(pick(NGRAPH_ROUND_MODES))} if quantizes else {}
    return inputs, attrs | {"axes": axes, "on_undefined": "x86"}


_ARGUMENTS = {
    "cast": _cast,
    "trans_quant_param_v2": _packing,
    "mmad": _mmad,
    "fixpipe": _fixpipe,
    "dynamic_block_quant": _block_quant,
    "quant_conv3d": _conv,
    "shlo.quantize": lambda draw, rng, chip: _shlo(draw, rng, True),
    "shlo.dequantize": lambda draw, rng, chip: _shlo(draw, rng, False),
    "ngraph.quantize": lambda draw, rng, chip: _ngraph(draw, rng, True),
    "ngraph.dequantize": lambda draw, rng, chip: _ngraph(draw, rng, False),
}


@st.composite
def calls(draw, op):
    """A call of this operator on a built-in chip."""
    chip = draw(pick([ASCEND950, ASCEND950, ASCEND910B])) if any(OPERATORS[op].calls(ASCEND910B)) else ASCEND950
    family = type(OPERATORS[op].op).__module__.split(".")[2]
    arguments = _ARGUMENTS.get(op) or import_module(f"tests.operators.{family}.strategies").ARGUMENTS[op]
    return bind(op, *arguments(draw, draw(generators), chip), chip)


def assert_same_codes(call, got, expected):
    for name, codes in expected.items():
        assert (got[name].dtype, got[name].shape) == (codes.dtype, codes.shape)
        for index in map(tuple, np.argwhere(got[name] != codes)[:1].tolist()):
            raise AssertionError(
                f"{call.op.name} {call.attrs} {name}{list(index)}: {got[name][index]:#x} is not {codes[index]:#x}; "
                f"{call.op.describe_inputs(call, name, index)}; {call.chip.readings} {call.chip.accumulators}"
            )


C_BACKENDS = sim.backends()[1:]


def hit_bins(call):
    return OPERATORS[call.op.name].hit_bins(call)


def reachable_bins(op, chip):
    return list(OPERATORS[op].reachable_bins(chip))
