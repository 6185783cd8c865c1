"""Scoreboards around blocks written in Python, which see nothing but the ports."""

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.cocotb import ModelScoreboard, SetScoreboard


@pytest.fixture
def folders(tmp_path):
    return {"out": tmp_path / "set", "dump": tmp_path / "dump"}


def lanes_of(word, count, bits):
    return np.array([word >> lane * bits & (1 << bits) - 1 for lane in range(count)], f"u{max(bits // 8, 1)}")


def word_of(tensor, bits):
    codes = tensor.view(f"u{tensor.itemsize}").ravel()
    return sum(int(code) % (1 << bits) << lane * bits for lane, code in enumerate(codes))


def test_sums_in_float64_of_the_ports_values_pass_the_exact_cases_of_mmad_mx(tmp_path):
    written = sim.gen("bringup", tmp_path / "set", op="mmad_mx", case=["*e4m3fn-by-*-k-97", "*e5m2-by-*-k-130"])
    with SetScoreboard(written.folder, "mmad_mx", dump=tmp_path / "dump") as scoreboard:
        for ports in scoreboard.stimulus(type_ports=True, rows=8, columns=16, k_block=32):
            a, b = (
                lanes_of(ports[f"in_{name}"], count * 32, 8).view(sim.dtype(ports[f"in_{name}_type"])).reshape(-1, 32)
                .astype(float) * 2.0 ** (lanes_of(ports[f"in_{name}_scale"], count, 8)[:, np.newaxis] - 127.0)
                for name, count in (("a", 8), ("b", 16))
            )  # fmt: skip
            if ports["in_first"]:
                acc = lanes_of(ports["in_acc"], 128, 32).view(np.float32).reshape(8, 16)
            acc = acc + a @ b.T
            if ports["in_last"]:
                assert scoreboard.observe(word_of(np.float32(acc), 32))
    assert scoreboard.report.elements == sum(case.outputs["y"].size for case in written.cases)


def dot_product(scoreboard, **block):
    return scoreboard.stimulus({"a": [[1, 2, 0xFF]], "b": np.int8([[3], [4], [5]]), "bias": [100]}, **block)


def int8_scoreboard(folders):
    return ModelScoreboard("mmad", {"a": "int8", "b": "int8", "bias": "int32"}, **folders)


def test_a_chain_waits_for_the_blocks_own_partial_sum(folders):
    with int8_scoreboard(folders) as scoreboard:
        beats, flags = dot_product(scoreboard, k_block=2, k_mask=True, chain=1), {"in_first": 1, "in_last": 1}
        assert next(beats) == {"in_a": 0x0201, "in_b": 0x0403, "in_acc": 100, "in_k_mask": 3, **flags}
        assert next(beats) == next(beats) == {}
        scoreboard.observe(777)
        assert list(beats) == [{"in_a": 0xFFFF, "in_b": 0xFF05, "in_acc": 777, "in_k_mask": 1, **flags}]
        assert scoreboard.observe(100 + 3 + 8 - 5)


@pytest.mark.parametrize(
    ("results", "reason"),
    [(["X" * 32], "x or z in a partial sum"), ([111], "only 0 of 1"), ([111, 105], "FAIL"), ([0, "Z" * 32], "FAIL")],
    ids=["unknown-partial", "missing", "wrong", "unknown"],
)
def test_a_bad_sum_fails_and_so_does_its_dump(folders, results, reason):
    def send():
        with int8_scoreboard(folders) as scoreboard:
            for _, result in zip(dot_product(scoreboard, k_block=2, chain=1), results, strict=False):
                scoreboard.observe(result)

    with pytest.raises(AssertionError, match=reason):
        send()
    assert sim.check(folders["out"], folders["dump"]).exit_code != 0


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        (lambda board: next(dot_product(board, lanes=2)), "an option of the stimulus of mmad is 'lanes'"),
        (lambda board: next(dot_product(board, rows=0)), "rows is 0"),
        (lambda board: next(dot_product(board, k_block=4, k_bits=16)), "k_bits is 16"),
        (lambda board: next(board.stimulus({"a": [[-1]], "b": [[1]]})), "an element of a is -1"),
        (lambda board: next(board.stimulus({"a": np.float32([[1]]), "b": [[1]]})), "an element of a is 1.0"),
        (lambda board: board.expect({"a": 1, "b": 1, "bias": 0}), "give them to stimulus"),
        (lambda board: board.observe(0, "scale"), "output is 'scale'"),
    ],
)
def test_misuse_is_refused(folders, use, reason):
    with pytest.raises(sim.InvalidArgument, match=reason), int8_scoreboard(folders) as scoreboard:
        use(scoreboard)


def test_a_set_is_run_once_so_that_no_result_replaces_another(folders):
    sim.run("mmad", {"a": np.int8([[2]]), "b": np.int8([[3]])}, out=folders["out"])
    with SetScoreboard(folders["out"], "mmad", dump=folders["dump"]) as scoreboard:
        assert [scoreboard.observe(6) for _ in scoreboard.stimulus()] == [True]
        with pytest.raises(sim.InvalidArgument, match="already taken"):
            next(scoreboard.stimulus())


def test_lanes_may_be_wider_than_the_type_and_a_tail_may_hold_anything(folders):
    with ModelScoreboard("cast", {"x": "int16"}, **folders) as scoreboard:
        attrs = {"dtype": "int32", "saturate": False}
        beats = scoreboard.stimulus({"x": [[1, 2, 3], [4, 5, 6]]}, attrs, lanes=2, bits={"x": 32})
        sent = [(ports["in_x"], ports["in_mask"]) for ports in beats]
        assert sent == [(2 << 32 | 1, 3), (0xFFFFFFFF << 32 | 3, 1), (5 << 32 | 4, 3), (0xFFFFFFFF << 32 | 6, 1)]
        results = [2 << 32 | 1, "X" * 32 + f"{3:032b}", f"{5:040b}{4:040b}", 9 << 32 | 6]
        assert all(map(scoreboard.observe, results))


X = np.random.default_rng(0).normal(size=(2, 70, 70)).astype(np.float16)
# The operator, its inputs and attributes, and the shape in which one group is a call of its own.
QUANTIZERS = {
    "rows": ("dynamic_quant", {"x": X[:, :3], "smooth_scales": X[0, 0]}, {"dst_type": "int4"}, (1, -1)),
    "columns": (
        "dynamic_quant_v2",
        {"x": X[:, :, :3], "smooth_scales": X[0, 0]},
        {"quant_mode": "perchannel"},
        (-1, 1),
    ),
    "tensor": ("dynamic_quant_v2", {"x": X[:, :2]}, {"quant_mode": "pertensor", "is_symmetrical": True}, (1, -1)),
    "blocks": ("dynamic_block_quant", {"x": X[:, :66]}, {"row_block_size": 64, "col_block_size": 64}, None),
    "mx": ("dynamic_mx_quant", {"x": X[:, :2]}, {"dst_type": "e2m1"}, (1, -1)),
    "mx-down": ("dynamic_mx_quant", {"x": X[:, :, :3]}, {"dst_type": "e4m3", "axis": 1}, (1, -1, 1)),
}


def quantize(kind, folders, edit=lambda name, word: [word]):
    """A block of 64 lanes that gathers a group, and has the model quantize that alone."""
    op, inputs, attrs, shape = QUANTIZERS[kind]
    (case,) = sim.run(op, inputs, attrs, out=folders["out"]).cases
    y_bits = 4 if attrs.get("dst_type") in ("int4", "e2m1") else 8
    with SetScoreboard(folders["out"], op, dump=folders["dump"]) as scoreboard:
        for ports in scoreboard.stimulus(lanes=64):
            if ports["in_first"]:
                beats = []
            count = ports["in_mask"].bit_length()
            beats.append({name: lanes_of(ports[f"in_{name}"], count, 16).view(np.float16) for name in inputs})
            if ports["in_last"]:
                group = {name: np.concatenate([beat[name] for beat in beats]) for name in inputs}
                group["x"] = group["x"].reshape(shape or (len(beats), -1))
                y, *scales = getattr(sim, op)(**group, **attrs)
                parts = np.split(y.ravel(), np.cumsum([len(beat["x"]) for beat in beats])[:-1])
                results = [("y", word_of(part, y_bits)) for part in parts]
                for name, scale in zip(list(case.outputs)[1:], scales, strict=True):
                    results.insert(0, (name, word_of(scale.ravel()[:1], 8 * scale.itemsize)))
                for name, word in results:
                    for each in edit(name, word):
                        scoreboard.observe(each, name)
    return scoreboard.report, case


@pytest.mark.parametrize("kind", QUANTIZERS)
def test_a_quantizer_that_sees_one_group_at_a_time_passes(folders, kind):
    report, case = quantize(kind, folders)
    assert report.elements == sum(output.size for output in case.outputs.values())


@pytest.mark.parametrize(
    ("kind", "output"), [("columns", "offset"), ("columns", "scale"), ("mx", "mxscale"), ("mx", "y")]
)
@pytest.mark.parametrize(
    ("change", "reason"),
    [(lambda word: [word ^ 1], "FAIL"), (lambda _: [], "results came"), (lambda word: [word] * 2, "an extra result")],
    ids=["wrong", "missing", "extra"],
)
def test_each_output_of_a_quantizer_is_judged(folders, kind, output, change, reason):
    with pytest.raises(AssertionError, match=reason):
        quantize(kind, folders, lambda name, word: change(word) if name == output else [word])
    assert sim.check(folders["out"], folders["dump"]).exit_code != 0


@pytest.mark.parametrize(
    ("op", "attrs", "modes"),
    [
        ("dynamic_quant", {}, {"smooth_scales": 0, "smoothed": 0, "y_type": 2}),
        (
            "dynamic_quant_v2",
            {"dst_type": 34, "quant_mode": "perchannel", "dst_type_max": 2.0},
            {"smooth_scales": 0, "smoothed": 0, "is_symmetrical": 0, "quant_mode": 2, "dst_type_max": 1 << 30}
            | {"y_type": 34},
        ),
        ("dynamic_block_quant", {"min_scale": "inf"}, {"min_scale": 0x7F800000, "dst_type_max": 0, "y_type": 35}),
        (
            "dynamic_mx_quant",
            {"dst_type": 36, "scale_alg": 1, "max_low_bound": 0.5},
            {"round_mode": 1, "scale_alg": 1, "dst_type_max": 0, "max_low_bound": 0x3F000000, "y_type": 36},
        ),
    ],
)
def test_a_quantizers_attributes_are_on_its_ports(folders, op, attrs, modes):
    sent = []
    with (
        pytest.raises(AssertionError, match="only"),
        ModelScoreboard(op, {"x": "float16"}, **folders) as scoreboard,
    ):
        sent += scoreboard.stimulus({"x": [[0x3C00]]}, attrs, type_ports=True)
    ports = {"x": 0x3C00, "first": 1, "last": 1, "x_type": 1, **modes}
    assert sent == [{f"in_{name}": value for name, value in ports.items()}]
