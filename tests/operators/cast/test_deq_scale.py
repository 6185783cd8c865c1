"""int32 to float16 with a dequantization scale."""

import numpy as np
import pytest

import ascend_sim as sim
from tests.operators.bits import F16, assert_bits

A2 = sim.load_chip("ascend910b")


@pytest.mark.parametrize(
    ("x", "scale", "chip", "saturate", "y", "settled"),
    [
        (127, 1, "ascend950", False, 0x57F0, True),
        (70000, 1, "ascend950", False, 0x7C00, True),
        (70000, 1, "ascend950", True, 0x7BFF, True),
        (70000, 1, A2, False, 0x7BFF, True),
        (2049, 3, "ascend950", False, 0x6E01, True),
        (2049, 3, A2, False, 0x6E01, False),
        (2049, 3, A2.with_readings(deq_scale_product="float16_first"), False, 0x6E00, False),
        (2048, 3, A2, False, 0x6E00, True),
        (1, 1 + 2**-11 + 2**-40, A2, False, 0x3C01, True),  # The scale is rounded once.
    ],
)
def test_examples(x, scale, chip, saturate, y, settled, backend):
    attrs = {"dtype": F16, "deq_scale": scale, "saturate": saturate, "chip": chip}
    assert_bits(sim.cast(np.int32([x]), **attrs, round_mode="trunc", backend=backend), [y], F16)
    assert sim.settled("cast", np.int32([x]), **attrs)["y"].item() == settled


def test_the_950_takes_numpys_two_steps(backend):
    rng = np.random.default_rng(0)
    x, scale = rng.integers(-(2**31), 2**31, 9999, np.int32), np.float16(2.4e-5)
    expected = (x.astype(np.float32) * np.float32(scale)).astype(F16)
    assert sim.cast(x, F16, deq_scale=scale, saturate=False, backend=backend).tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("x", "dtype", "scale", "message"),
    [
        (np.int32, F16, None, "needs deq_scale"),
        (np.int16, F16, 1, "dtype of x .*with deq_scale"),
        (np.int32, "float32", 1, "^dtype .*with deq_scale"),
        *((np.int32, F16, scale, "^deq_scale ") for scale in (65520, np.nan, "inf", True, "1")),
    ],
)
def test_refusals(x, dtype, scale, message):
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.cast(x([1]), dtype, deq_scale=scale, saturate=False)


def test_no_bench_or_replay_takes_it_for_a_plain_cast(tmp_path):
    arguments = "cast", {"x": np.int32([1])}, {"dtype": F16, "deq_scale": 2, "saturate": True}
    with pytest.raises(sim.InvalidArgument, match="no bench has a port"):
        sim.run(*arguments, out=tmp_path / "bench", testbench=True)
    written = sim.run(*arguments, out=tmp_path / "set", formats=["ttk", "testfloat"])
    assert {path.name for path in written.folder.rglob("[!.]*.*")} == {"manifest.json", "x.bin", "y.bin"}
    assert len(written.warnings) == 2
