"""Bugs written here with NumPy and ml_dtypes, not taken from the catalogue, must get their names."""

import json

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.chips.designs import KNOWN_DESIGNS
from ascend_sim.operators import bind
from tests.checking.dumping import write_dump
from tests.commands import command, refusal

E4M3 = sim.dtype("e4m3")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(96, 256)).astype(np.float32)
ACC = (X * 3000).astype(np.int32)
SCALES = RNG.uniform(0.005, 0.02, 256).astype(np.float32)
CUT_SCALES = (SCALES.view(np.uint32) & 0xFFFFE000).view(np.float32)
WORDS = SCALES.view(np.uint32).astype(np.uint64) | 1 << 46
PRODUCT = ACC.astype(np.float32) * CUT_SCALES
BLOCKS = X.reshape(96, 2, 128)
BLOCK_SCALES = np.abs(BLOCKS).max(axis=2) / np.float32(448)
A, B = RNG.integers(-128, 128, (40, 70), np.int8), RNG.integers(-128, 128, (70, 48), np.int8)
SUMS = A.astype(np.int32) @ B

CAST = "cast", {"x": X}, {"dtype": "e4m3", "saturate": True}
TO_HALF = "fixpipe", {"acc": ACC, "scale": WORDS}, {"dtype": "float16"}
TO_BYTE = "fixpipe", {"acc": ACC, "scale": WORDS}, {"dtype": "int8"}
BLOCK = "dynamic_block_quant", {"x": X}, {"dst_type": 36}
MMAD = "mmad", {"a": A, "b": B}, {}


def explained(tmp_path, call, outputs, **options):
    (case,) = sim.run(*call, out=tmp_path / "set").cases
    got = write_dump(tmp_path / "got", case, outputs if isinstance(outputs, dict) else {"y": outputs})
    return sim.check(tmp_path / "set", got, explain=True, **options)


def with_tail(y, count, fill):
    return np.concatenate([y.ravel()[:-count], np.full(count, fill, y.dtype)])


def quantized(scales):
    return (BLOCKS / scales[..., np.newaxis]).clip(-448, 448).astype(E4M3)


@pytest.mark.parametrize(
    ("call", "outputs", "words"),
    [
        (CAST, X.astype(np.float16).astype(E4M3), "double rounding, via float16"),
        (CAST, np.where(np.abs(X.astype(E4M3)) < 2**-6, X * 0, X).astype(E4M3), "subnormal results flushed"),
        (CAST, X.astype(E4M3).view(np.uint8) | 4, "bit 2 of y stuck at 1"),
        (CAST, with_tail(X.astype(E4M3).view(np.uint8), 17, 0xCD), "last 17 elements of y left at 0xcd"),
        (TO_HALF, (ACC.astype(np.float32) * SCALES).astype(np.float16), "scale not cut to fp19"),
        (TO_HALF, PRODUCT.astype(np.float16).byteswap(), "big-endian"),
        (TO_HALF, PRODUCT.astype(np.float16).T.copy(), "transposed"),
        (TO_BYTE, np.rint(PRODUCT.astype(np.float16)).clip(-128, 127).astype(np.int8), "product rounded via float16"),
        (TO_BYTE, PRODUCT.clip(-128, 127).astype(np.int8), "truncated"),
        (BLOCK, quantized(np.roll(BLOCK_SCALES, 1, 0)), "uses the scale of the previous row"),
        (BLOCK, {"scale": np.roll(BLOCK_SCALES, -1, 0)}, "scale output alone is rotated"),
        (MMAD, SUMS.astype(np.int16).astype(np.int32), "wraps at 16 bits"),
        (MMAD, A[:, :64].astype(np.int32) @ B[:64], "last block of under 32 lanes"),
        (MMAD, np.pad(SUMS, [(0, 8), (0, 0)]).reshape(48, 3, 16).swapaxes(0, 1).ravel()[: SUMS.size], "FRACTAL_NZ"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_bug_is_named_first(tmp_path, call, outputs, words):
    (case,) = explained(tmp_path, call, outputs).cases
    assert words in case.explanations[0].description
    assert case.explanations[0].explained == case.mismatches > 0


def test_another_accumulator_is_a_reading_and_no_bug(tmp_path):
    a, b = X[:20, :96].astype(E4M3), X[:, :20].astype(E4M3)
    hopper = sim.load_chip("ascend950").with_accumulators(float8=KNOWN_DESIGNS["hopper_fp8"])
    (best,) = explained(tmp_path, ("mmad", {"a": a, "b": b}, {}), sim.mmad(a, b, chip=hopper)).cases[0].explanations
    assert (best.name, best.question) == ("accumulators.float8=hopper_fp8", "accumulators.float8")


@pytest.mark.parametrize("call", [CAST, TO_HALF, BLOCK, MMAD], ids=lambda call: call[0])
@pytest.mark.parametrize("share", [0.001, 0.05, 1.0])
@pytest.mark.parametrize("bits", [1, 8])
def test_random_corruption_gets_no_cause(tmp_path, call, share, bits):
    y = bind(*call).run()["y"]
    rng = np.random.default_rng(1)
    noise = (1 << rng.integers(0, bits, y.shape)) * (rng.random(y.shape) < share)
    report = explained(tmp_path, call, y ^ noise.astype(y.dtype))
    assert report.cases[0].explanations == []
    assert "no known cause: no known bug" in str(report)


def test_a_fault_in_one_lane_is_described_but_not_named(tmp_path):
    y = np.rint(PRODUCT).clip(-128, 127).astype(np.int8)
    y[:, 5::16] = PRODUCT.clip(-128, 127).astype(np.int8)[:, 5::16]
    report = explained(tmp_path, TO_BYTE, y)
    assert report.cases[0].explanations == []
    assert "only in lane 5 of every 16" in str(report)
    assert "at most 1 code from the expected value" in str(report)


def test_a_fault_under_noise_explains_its_share(tmp_path):
    y = X.astype(np.float16).astype(E4M3).view(np.uint8)
    noisy = np.flatnonzero(y == X.astype(E4M3).view(np.uint8))[::5000]
    y.flat[noisy] ^= 0x40
    (case,) = explained(tmp_path, CAST, y).cases
    assert (case.explanations[0].name, case.explanations[0].complete) == ("cast_via_float16", False)
    assert case.explanations[0].explained == case.mismatches - len(noisy)


def test_the_trace_shows_the_first_stage_that_differs(tmp_path):
    steps = explained(tmp_path, TO_HALF, (ACC.astype(np.float32) * SCALES).astype(np.float16)).cases[0].example.steps
    assert next(step.stage for step in steps if step.expected != step.faulty) == "dequant.unpack_scale"


@pytest.mark.parametrize(
    ("call", "outputs", "bug", "size"),
    [
        (CAST, X.astype(np.float16).astype(E4M3), lambda x: x.astype(np.float16).astype(E4M3), 1),
        (
            BLOCK,
            (BLOCKS / BLOCK_SCALES[..., np.newaxis]).astype(np.float16).astype(E4M3),
            lambda x: (x / (np.abs(x).max() / np.float32(448))).astype(np.float16).astype(E4M3),
            2,
        ),
    ],
    ids=["cast", "block"],
)
def test_the_repro_is_minimal_and_still_fails(tmp_path, call, outputs, bug, size):
    explained(tmp_path, call, outputs, repro=tmp_path / "repro")
    (case,) = sim.open_set(tmp_path / "repro").cases
    assert case.inputs["x"].size == size
    got = write_dump(tmp_path / "again", case, {"y": bug(case.inputs["x"])})
    assert (sim.check(tmp_path / "repro").exit_code, sim.check(tmp_path / "repro", got).exit_code) == (0, 1)


def test_the_command_writes_every_report(tmp_path):
    explained(tmp_path, TO_BYTE, np.rint(PRODUCT.astype(np.float16)).clip(-128, 127).astype(np.int8))
    files = {kind: tmp_path / "reports" / f"check.{kind}" for kind in ("json", "junit", "html")}
    options = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    result = command("check", tmp_path / "set", "--got", tmp_path / "got", "--explain", *options)
    assert result.exit_code == 1
    assert "and no others, follow from: product rounded via float16" in result.output
    assert all("product rounded via float16" in path.read_text() for path in files.values())
    document = json.loads(files["json"].read_text())
    assert document["cases"][0]["explanations"][0]["explained"] == document["mismatches"]

    refusal("check", tmp_path / "set", "--got", tmp_path / "nowhere", *options)
    assert not any(path.read_text() for path in files.values())
    assert "being checked" in refusal("check", tmp_path / "set", "--got", tmp_path / "got", "--repro", tmp_path / "set")
