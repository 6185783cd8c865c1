import hashlib
import json

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import OPERATORS
from tests.commands import REPOSITORY, contents

COMMITTED = REPOSITORY / "vectors/smoke"


def test_the_committed_smoke_set_is_what_every_backend_generates(tmp_path, backend):
    assert contents(sim.gen("smoke", tmp_path / "set", backend=backend).folder) == contents(COMMITTED)


def test_smoke_has_every_operator_and_varied_outputs():
    report = sim.check(COMMITTED)
    assert report.passed
    assert not report.warnings
    assert {case.op for case in report.cases} == set(OPERATORS)


def test_the_manifest_alone_is_enough_to_replay_a_set():
    for case in json.loads((COMMITTED / "manifest.json").read_text())["cases"]:
        inputs = {n: sim.load_tensor(COMMITTED / t["file"], t["dtype"], t["shape"]) for n, t in case["inputs"].items()}
        function = sim
        for part in case["op"].split("."):
            function = getattr(function, part)
        results = function(**inputs, **case["attrs"])
        for result, entry in zip(
            results if isinstance(results, tuple) else [results], case["outputs"].values(), strict=True
        ):
            assert hashlib.sha256((COMMITTED / entry["file"]).read_bytes()).hexdigest() == entry["sha256"]
            assert (
                result.tobytes() == sim.load_tensor(COMMITTED / entry["file"], entry["dtype"], entry["shape"]).tobytes()
            )


def test_selecting_cases_changes_none_of_their_bytes(tmp_path):
    part = contents(sim.gen("smoke", tmp_path / "set", op="fixpipe").folder)
    del part["manifest.json"]
    assert part
    assert part.items() <= contents(COMMITTED).items()


def test_another_seed_draws_other_data(tmp_path):
    other = contents(sim.gen("smoke", tmp_path / "set", op="mmad", seed=1).folder)
    committed = contents(COMMITTED)
    assert all(data != committed[name] for name, data in other.items() if name.endswith("y.bin"))


def test_smoke_works_on_the_other_chip(tmp_path):
    written = sim.gen("smoke", tmp_path / "set", chip="ascend910b")
    assert sim.open_set(written.folder).chip == sim.load_chip("ascend910b")
    assert sim.check(written.folder, backend="numpy").passed


def test_a_tensor_of_many_chunks_is_written_whole_with_rising_progress(tmp_path):
    x = (np.arange(5_000_001) % 16 - 8).astype(np.int16)
    shares = []
    written = sim.run(
        "cast",
        {"x": x[::-1]},
        {"dtype": "int4", "saturate": True},
        out=tmp_path / "set",
        progress=lambda name, done: shares.append(done),
    )
    assert np.array_equal(written.cases[0].outputs["y"].astype(np.int16), x[::-1])
    assert len(shares) > 2
    assert shares == sorted(shares)
    assert round(shares[-1], 9) == 1


def test_an_undefined_element_is_named_by_its_index_in_the_whole_tensor(tmp_path):
    x = np.zeros((5, 1 << 20), np.float32)
    x[4, 7] = np.nan
    inputs = {"x": x, "zero_point": np.int8(0), "scale_inv": np.float32(1)}
    with pytest.raises(sim.InvalidArgument, match=r"x\[4, 7\]"):
        sim.run("shlo.quantize", inputs, {"dtype": "int8"}, out=tmp_path / "set")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("spec", "settings", "warning"),
    [
        ("bringup", {"op": "trans_quant_param_v2", "seed": 0}, "the seed changes nothing"),
        ("smoke", {"op": "mmad", "taps": True}, "taps adds no file"),
        ("smoke", {"op": "mmad", "formats": "memh", "first_lane": "high"}, "first_lane changes nothing"),
        ("smoke", {"op": "mmad", "formats": "memh", "first_lane": "high", "lanes": 2, "seed": 5}, None),
        ("smoke", {"op": ["mmad", "quant_conv3d"], "taps": True}, None),
    ],
)
def test_an_option_that_does_nothing_gets_a_warning(tmp_path, spec, settings, warning):
    warnings = sim.gen(spec, tmp_path / "set", **settings).warnings
    assert any(warning in each for each in warnings) if warning else not warnings
