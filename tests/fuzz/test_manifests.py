"""Any manifest gives `check`, `coverage` and `fit` a result or a refusal."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.commands import flip_bit, perfect_dump
from tests.fuzz.mutations import damaged, fewer_examples, mutated, outcome

KEYS = ["lanes", "first_lane", "taps", "other_files", "settled_file", "unsettled", "questions", "bias", "base"]
SPEC = """
[[case]]
op = "fixpipe"
attrs = { dtype = "float16" }
inputs.acc = { dtype = "int32", shape = [2, 3], values = [70000, 1, 2] }
inputs.scale = { dtype = "uint64", shape = [1], value = "0x3F800000" }
[[case]]
op = "mmad"
inputs.a = { dtype = "int8", shape = [2, 0] }
inputs.b = { dtype = "int8", shape = [0, 3] }
[[case]]
op = "cast"
attrs = { dtype = "int4", saturate = true }
inputs.x = { dtype = "float16", shape = [3] }
[[case]]
op = "quant_conv3d"
attrs = { dtype = "float16", strides = [1, 1, 1, 1, 1] }
inputs.x = { dtype = "int8", shape = [1, 1, 1, 1, 2] }
inputs.filter = { dtype = "int8", shape = [1, 1, 1, 1, 1] }
inputs.scale = { dtype = "uint64", shape = [1] }
"""


class Sample:
    """A set, a dump of it, and a one-case manifest for each of its first cases."""

    def __init__(self, vector_set):
        self.folder, self.got = vector_set.folder, perfect_dump(vector_set, vector_set.folder.parent / "got")
        whole = json.loads((self.folder / "manifest.json").read_text())
        self.manifests = [whole | {"chip": {"name": "ascend950"}, "cases": [case]} for case in whole["cases"][:4]]

    def draw_manifest(self, data):
        manifest = data.draw(st.sampled_from(self.manifests))
        trees = mutated(manifest, KEYS).map(lambda tree: json.dumps(tree).encode())
        text = data.draw(st.one_of(trees, trees, trees, damaged(json.dumps(manifest).encode())))
        (self.folder / "manifest.json").write_bytes(text)


@pytest.fixture(scope="module")
def wrong_dump(folder):
    (folder / "spec.toml").write_text(SPEC)
    sample = Sample(sim.gen(folder / "spec.toml", folder / "cases" / "set", taps=True, formats="memh"))
    for file in sample.got.glob("*/y.bin"):
        flip_bit(file)
    return sample


@pytest.fixture(scope="module")
def probes(folder):
    return Sample(sim.probe(folder / "probes" / "set"))


@given(st.data())
def test_check_never_passes_a_wrong_dump(wrong_dump, data):
    wrong_dump.draw_manifest(data)
    for got in (None, wrong_dump.got):
        if report := outcome(sim.check, wrong_dump.folder, got):
            assert str(report)
            assert got is None or not report.passed


@fewer_examples(2)
@given(st.data())
def test_coverage(wrong_dump, data):
    wrong_dump.draw_manifest(data)
    str(outcome(sim.coverage, wrong_dump.folder))


@fewer_examples(3)
@given(st.data())
def test_fit(probes, data):
    probes.draw_manifest(data)
    str(outcome(sim.fit, probes.folder, probes.got))


@fewer_examples(3)
@given(st.data())
def test_gen_over_the_set_touches_nothing_beside_it(wrong_dump, folder, data):
    wrong_dump.draw_manifest(data)
    target = folder / "replaced" / "set"
    shutil.rmtree(target.parent, ignore_errors=True)
    target.mkdir(parents=True)
    (target.parent / "x").touch()
    shutil.copy(wrong_dump.folder / "manifest.json", target)
    outcome(sim.gen, folder / "spec.toml", target, op="cast")
    assert sorted(path.name for path in target.parent.iterdir()) == ["set", "x"]
