"""Every function of the SystemVerilog package, under Verilator, against the NumPy model."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.chip import ASCEND910B, ASCEND950
from ascend_sim.chips.profile_file import save_chip
from ascend_sim.chips.questions import QUESTIONS
from ascend_sim.datapath.alu import model as divider
from ascend_sim.datapath.codec import encode
from ascend_sim.datapath.paths import Datapath
from ascend_sim.native._c_ref import ffi
from ascend_sim.native.binding import chip_struct, constant
from ascend_sim.numbers.formats import E1M2, E2M1, FLOAT32
from ascend_sim.numbers.values import decode
from tests import c_requests, layer_requests
from tests.c_ref import layer_examples
from tests.commands import REPOSITORY, command
from tests.layer_requests import Request
from tests.rtl.dpi_builds import run, verilate

FITTED = replace(
    ASCEND950.with_readings(**{name: list(question.readings)[-1] for name, question in QUESTIONS.items()}),
    name="fitted",
).with_accumulators(
    float8=sim.AccumulatorDesign(join="aligned", block=16, fraction_bits=13, result_bits=13),
    hifloat8=sim.AccumulatorDesign(join="halves", block=8, fraction_bits=14, lost_bits="floor"),
    float16=sim.AccumulatorDesign(join="fma", block=4, result_rounding="rint", subnormal_results="kept"),
)
LATER = {name for name, _ in ffi.typeof("asim_later").fields} & set(QUESTIONS)
FITTED_CHIP = FITTED.with_readings(**{name: QUESTIONS[name].default for name in LATER})  # what an asim_chip can hold
CHIPS = [ASCEND950, ASCEND910B, FITTED, None]  # as the bench numbers them; the last is never assigned
MOST_WORK = 5000
PROFILE_MAKERS = {"builtin_chip", "builtin_profile", "with_reading", "profile_with_reading"}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dpi_package")
    for name, options in {"fitted": [], "fitted_profile": ["--profile"]}.items():
        chip = folder / f"{name}.toml"
        save_chip(FITTED if options else FITTED_CHIP, chip)
        (folder / f"{name}.svh").write_text(command("dpi", "--chip", chip, "--name", name.upper(), *options).stdout)
    return verilate(folder, Path(__file__).with_name("dpi_package_tb.sv"))


def simulate(bench, requests, folder):
    lines = []
    for request in requests:
        lines.append(f"{request.function} {CHIPS.index(request.chip)}")
        for array in [request.config, request.numbers, *request.inputs, *[None] * (5 - len(request.inputs))]:
            codes = [] if array is None else array if isinstance(array, list) else array.ravel().tolist()
            lines.append(" ".join(f"{code % 2**64:x}" for code in [len(codes), *codes]))
    (folder / "requests").write_text("\n".join(lines) + "\n")
    return run([bench, "+requests=requests", "+answers=answers"], folder)


def assert_answers(bench, vectors, folder):
    """`vectors` pairs each request with the outputs that it must give."""
    simulated = simulate(bench, [request for request, _ in vectors], folder)
    assert simulated.returncode == 0, simulated.stdout
    for (request, outputs), line in zip(vectors, (folder / "answers").read_text().splitlines(), strict=True):
        got = [[int(code, 16) for code in part.split()] for part in line.split("/") if part]
        assert got == [np.ravel(codes).tolist() for codes in outputs], (request.function, request.chip, request.config)


def with_a_chip_alone(request):
    """The request to the function that takes no whole profile, if that must give the same bits."""
    plain = replace(request, function=request.function.removesuffix("_with"))
    if request.function == "mmad_with":
        plain = replace(plain, config=[], numbers=[*request.config[:2], *request.numbers])
        return [] if request.config[0] == F32 or request.config[3] else [plain]
    to_float4 = request.function == "cast_with" and request.outputs[0].format in (E2M1, E1M2)
    return [] if to_float4 or plain.function == request.function else [plain]


def elementwise(request, plan, outputs):
    """The same results, by the functions that take one element."""
    x, *others = request.inputs
    if one := layer_requests.element_by_element(request):
        yield one, outputs
    match request.function:
        case "cast_with":
            yield replace(request, function="cast_one_with"), outputs
        case "mmad_mx":
            b, a_scale, b_scale, bias = others
            numbers, inputs = [1 << 31 if bias is None else int(bias[-1])], [x[0], b[:, -1], a_scale[0], b_scale[:, -1]]
            yield replace(request, function="dot_mx", numbers=numbers, inputs=inputs), [outputs[0][0, -1]]
        case "cast" | "shlo_quantize" | "shlo_dequantize":
            yield replace(request, function=f"{request.function}_one"), outputs
        case "trans_quant_param_v2":
            offset = np.zeros_like(x) if others[0] is None else others[0]
            yield replace(request, function="pack_word", inputs=[x, offset]), outputs
        case "fixpipe":
            words = np.broadcast_to(0 if others[0] is None else others[0], x.shape)
            yield replace(request, function="fixpipe_one", inputs=[x, words]), outputs
        case "mmad":
            b, bias = others
            numbers = [*request.numbers[:2], 0 if bias is None else int(bias[-1])]
            for row, c in list(zip(x, outputs[0], strict=True))[:8]:
                yield replace(request, function="dot", numbers=numbers, inputs=[row, b[:, -1]]), [c[-1]]
        case "dynamic_block_quant":
            block = np.s_[0, : plan.block_rows, : plan.block_cols]
            amax = (x[block] & ((1 << plan.source.bits - 1) - 1)).max()
            inputs, scale = [np.full_like(x[block], amax), x[block]], np.full(x[block].shape, outputs[1][0, 0, 0])
            yield replace(request, function="block_quant_one", inputs=inputs), [outputs[0][block], scale]
        case "quant_conv3d":
            yield replace(request, function="conv3d_output_size", inputs=[]), [outputs[0].shape[2:]]
        case "ngraph_quantize" | "ngraph_dequantize":
            x, *parameters = others
            shape = [size if axis in plan.axes else 1 for axis, size in enumerate(x.shape)]
            inputs = [x, *(np.broadcast_to(parameter.reshape(shape), x.shape) for parameter in parameters)]
            yield replace(request, function=f"{request.function}_one", inputs=inputs), outputs


def vectors_of(calls):
    vectors = []

    def serve(results, request, plan, _):
        """Each request of a call takes the next elements of its results."""
        pairs = zip(results, request.outputs, strict=True)
        outputs = [np.array([next(y) for _ in range(kind.size)], np.uint64).reshape(kind.shape) for y, kind in pairs]
        for each in (request, *with_a_chip_alone(request)):
            vectors.extend([(each, outputs), *elementwise(each, plan, outputs)])
        return outputs

    for call in calls:
        # No function stops at a layer operator's accumulator.
        taps = {} if call.op.name in layer_requests.OPERATORS else call.op.taps(call)
        for each in (call, *taps.values()):
            c_requests.compute(each, partial(serve, [y.flat for y in c_requests.modelled(each)]))
    return vectors


def quotients(chip):
    codes = np.random.default_rng(0).integers(0x30000000, 0x50000000, (2, 200), dtype=np.uint32)
    quotient = encode(divider.divide(Datapath(chip), *decode(codes, FLOAT32)), FLOAT32)
    return Request("divide", chip, [], [], list(codes), []), [quotient]


@pytest.fixture(scope="module")
def calls(bringup):
    """All of smoke, and from bringup a small settled and a small open case of each combination of types."""
    by_types = {}
    for case in bringup.cases:
        tensors = [*case.entry.inputs.values(), *case.entry.outputs.values()]
        if all(0 < np.prod(tensor.shape) <= MOST_WORK for tensor in tensors):
            by_types.setdefault((case.op, case.name.endswith("-open"), *(tensor.dtype for tensor in tensors)), case)
    return [case.call() for case in (*sim.open_set(REPOSITORY / "vectors" / "smoke").cases, *by_types.values())]


def test_every_function_gives_the_models_bits_under_the_default_and_a_fitted_profile(bench, calls, tmp_path):
    default = [*vectors_of(calls), quotients(ASCEND950)]
    fitted = [*vectors_of(call.under(FITTED) for call in calls), quotients(FITTED)]
    assert_answers(bench, default + fitted, tmp_path)

    declared = re.findall(r"function automatic [\w ]+ asim_(?!dpi_)(\w+)\(", sim.dpi().package.read_text())
    by_hand = re.findall(r"asim_(\w+)\(", Path(__file__).with_name("dpi_profile_tb.sv").read_text())
    by_hand += [name for name in declared if "_settled" in name]  # test_dpi_settled.py runs them all
    by_hand += [request.function for request, _ in worked_examples()]
    assert set(declared) - {request.function for request, _ in default} - set(by_hand) <= PROFILE_MAKERS
    # So a function that ignored its chip would have failed.
    changed = {
        request.function
        for (request, ours), (_, theirs) in zip(default, fitted, strict=True)
        if not all(map(np.array_equal, ours, theirs))
    }
    assert changed >= {request.function for request, _ in default if request.chip} - {"conv3d_output_size", *by_hand}


def worked_examples():
    for request, outputs in (*layer_examples.requests(), *layer_examples.finished_sums()):
        if request.chip in CHIPS:
            yield from [(request, outputs), *elementwise(request, None, outputs)]
        if request.chip in CHIPS and request.function == "quant_matmul_one" and request.chip != ASCEND910B:
            yield replace(request, function="quant_matmul_route", numbers=[1] * 4, inputs=[]), [request.config[-2:]]


def test_the_layer_operators_give_the_worked_results(bench, tmp_path):
    assert_answers(bench, list(worked_examples()), tmp_path)


def test_the_other_built_in_chip_gives_the_models_bits(bench, tmp_path):
    cases = sim.gen("smoke", tmp_path / "set", chip="ascend910b").cases
    assert_answers(bench, vectors_of(case.call() for case in cases), tmp_path)


def words_of(chip):
    return [np.frombuffer(ffi.buffer(chip_struct(chip)), np.uint32)]


def with_reading(question, reading, chip=ASCEND950):
    return Request("with_reading", chip, [], [], [list(question.encode()), list(reading.encode())], [])


def test_chips_by_constant_by_name_and_from_a_profile_are_pythons(bench, tmp_path):
    vectors = [(Request("chip", chip, [], [], [], []), words_of(chip)) for chip in CHIPS[:3]]
    vectors += [
        (with_reading(name, reading, chip), words_of(chip.with_readings(**{name: reading})))
        for chip in (ASCEND950, FITTED)
        for name in sorted(set(QUESTIONS) - LATER)
        for reading in QUESTIONS[name].readings
    ]
    assert_answers(bench, vectors, tmp_path)


def assert_fatal(bench, request, message, folder):
    simulated = simulate(bench, [request], folder)
    assert simulated.returncode != 0
    caller = request.function.removesuffix("_one")
    assert re.search(f"asim_{caller}(_one)?: .*{message}", simulated.stdout), simulated.stdout


WHOLE_OPERATORS = {"conv3d_accumulate", "dynamic_block_quant", "fixpipe", "mmad", "quant_conv3d"}
WHOLE_OPERATORS |= {"ngraph_dequantize", "ngraph_quantize", "trans_quant_param_v2"}


def test_an_array_that_is_too_short_or_too_long_is_fatal(bench, calls, tmp_path):
    """Casts and SHLO take their length from their one array, and nGraph's first array is its shape."""
    examples = {}
    for request, _ in vectors_of(calls):
        arrays = request.inputs[request.function.startswith("ngraph") :]
        if request.function in WHOLE_OPERATORS and len(arrays) > 1 and all(np.size(codes) > 2 for codes in arrays):
            examples.setdefault(request.function, request)
    assert len(examples) >= 7
    for name, request in examples.items():
        for index in range(name.startswith("ngraph"), len(request.inputs)):
            for change in (-1, 1):
                inputs = [*request.inputs]
                inputs[index] = np.resize(inputs[index], inputs[index].size + change)
                assert_fatal(bench, replace(request, inputs=inputs), "elements, where the sizes need", tmp_path)


F32, F16, I8, I32, RINT = map(constant, ("float32", "float16", "int8", "int32", "rint"))
CAST, DEQF16, SHLO = [F32, F16, RINT, 0], [I32, F16, 1, RINT, 0, 0], [F32, I8, -128, 127, 0]
BIG, NAN, ONE = 2**31 - 1, 0x7FC00000, 0x3F800000


def conv(groups=1, size=1, pad=0, stride=1):
    return [I8, 1, 1, 1, groups, *[size] * 3, 1, 1, 1, *[stride] * 3, 1, 1, 1, *[pad] * 6, 0]


@pytest.mark.parametrize(
    ("function", "chip", "config", "numbers", "inputs", "message"),
    [
        ("builtin_chip", ASCEND950, [], [7], [], "the chip is unknown"),
        ("cast", None, CAST, [], [[0]], "the chip is unknown"),
        ("cast", ASCEND950, CAST, [], [[]], "nothing to check"),
        ("cast", ASCEND950, [F32, 5, RINT, 0], [], [[0]], "dtypes"),
        ("cast", ASCEND950, [F32, F16, 0, 0], [], [[0]], "round mode"),
        ("cast_one", ASCEND950, [F32, F16, 0, 0], [], [[0]], "round mode"),
        ("pack_word", None, [], [2], [[0], [0]], "round mode"),
        ("trans_quant_param_v2", None, [], [2], [[0]], "round mode"),
        ("dot", ASCEND950, [], [I8, I8, 0], [[1, 2], [1]], "b has 1 elements, where the sizes need 2"),
        ("dot", ASCEND950, [], [I8, F16, 0], [[1], [1]], "dtypes"),
        ("mmad", ASCEND950, [], [I8, F16, 1, 1, 1], [[1], [1]], "dtypes"),
        ("mmad", ASCEND950, [], [I8, I8, -1, -1, -1], [[1], [1]], "a size is out of range"),
        ("mmad", ASCEND950, [], [I8, I8, BIG, 0, BIG], [], "a size is out of range"),
        ("fixpipe", ASCEND950, DEQF16, [1, 2], [[1, 2], []], "words has 0 elements"),
        ("fixpipe", None, DEQF16, [1, 1], [[1], [ONE]], "the chip is unknown"),
        ("fixpipe_one", None, DEQF16, [], [[1], [ONE]], "the chip is unknown"),
        ("divide", None, [], [], [[ONE], [ONE]], "the chip is unknown"),
        ("block_quant_one", ASCEND950, [F16, F16, 1, 1, 127, 0], [], [[1], [1]], "dtypes"),
        ("dynamic_block_quant", ASCEND950, [F16, F16, 1, 1, 127, 0], [1, 1, 1], [[1]], "dtypes"),
        ("dynamic_block_quant", ASCEND950, [F16, I8, 0, 0, 127, 0], [1, 1, 1], [[1]], "a size is out of range"),
        ("dynamic_block_quant", ASCEND950, [F16, I8, 1, 1, 127, 0], [1, 1, 2], [[1]], "x has 1 elements"),
        ("dynamic_block_quant", ASCEND950, [F16, I8, 1, 1, 127, 0], [1, 1, 1], [[1, 2]], "x has 2 elements"),
        ("conv3d_output_size", None, conv(stride=0), [], [], "a size is out of range"),
        ("conv3d_accumulate", None, conv(), [], [[1], [1]], "the chip is unknown"),
        ("conv3d_accumulate", ASCEND950, conv(groups=0), [], [[1], [1]], "a size is out of range"),
        ("conv3d_accumulate", ASCEND950, conv(size=BIG), [], [[1], [1]], "a size is out of range"),
        ("conv3d_accumulate", ASCEND950, conv(pad=BIG), [], [[1], [1]], "a size is out of range"),
        ("quant_conv3d", ASCEND950, conv(), [F32], [[1], [1], [ONE]], "dtypes"),
        ("shlo_quantize", None, SHLO, [0, 0, ONE], [[ONE, NAN]], r"undefined for x\[1\]: a NaN"),
        ("shlo_quantize_one", None, SHLO, [0, 0, ONE], [[NAN]], "a NaN"),
        ("ngraph_quantize", None, [F32, I8, 0, 0], [0, 0], [[2], [ONE, NAN], [ONE], [0]], r"x\[1\]: a NaN"),
        ("ngraph_dequantize", None, [F32, I8, 0, 0], [0, 0], [[1] * 65, [0], [ONE], [0]], "a size is out of range"),
    ],
)
def test_a_refused_call_is_fatal(bench, function, chip, config, numbers, inputs, message, tmp_path):
    assert_fatal(bench, Request(function, chip, config, numbers, inputs, []), message, tmp_path)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (with_reading("divide", "nearest"), "no open question is named 'divide'"),
        (with_reading("divider", "near"), "allowed: nearest toward_zero"),
        (with_reading("divider", ""), "allowed: nearest toward_zero"),
        (with_reading("divider", "nearest", chip=None), "the chip is unknown"),
    ],
)
def test_a_misspelt_reading_is_fatal(bench, asked, message, tmp_path):
    assert_fatal(bench, asked, message, tmp_path)
