"""Nothing in a manifest, and no link, makes a command read or write outside its folders."""

import json

import numpy as np
import pytest

import ascend_sim as sim
from tests.commands import contents, perfect_dump, refusal

HASH = "0" * 64


@pytest.fixture
def golden(tmp_path):
    return sim.run("mmad", {"a": np.int8([[1]]), "b": np.int8([[2]])}, out=tmp_path / "set")


def edit_case(golden, change):
    manifest = json.loads((golden.folder / "manifest.json").read_text())
    change(manifest["cases"][0])
    (golden.folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("path", ["../outside", "mmad/../../outside", "{root}/outside"])
@pytest.mark.parametrize(
    "change",
    [
        lambda case, path: case.update(name=path),
        lambda case, path: case["inputs"]["a"].update(file=path),
        lambda case, path: case["outputs"]["y"].update(file=path),
        lambda case, path: case["outputs"]["y"].update(settled_file=path),
        lambda case, path: case.update(other_files={path: HASH}),
        lambda case, path: case.update(outputs={path: case["outputs"]["y"]}),
        lambda case, path: case.update(taps={path: case["outputs"]["y"]}),
    ],
)
def test_a_manifest_that_leads_outside_is_not_opened_or_replaced(golden, tmp_path, change, path):
    (tmp_path / "outside").write_text("mine")
    edit_case(golden, lambda case: change(case, path.format(root=tmp_path)))
    before = contents(tmp_path)
    with pytest.raises(sim.InvalidFile, match=r"case name|inside the set|tensor named"):
        sim.open_set(golden.folder)
    assert "not replaced" in refusal("gen", "smoke", "-o", golden.folder)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["../up", "/up", "a/b", "..", ".", "", "manifest.json"])
def test_a_case_name_is_one_folder(tmp_path, name):
    with pytest.raises(sim.InvalidArgument, match="case name"):
        sim.run("mmad", {"a": np.int8([[1]]), "b": np.int8([[2]])}, out=tmp_path / "a" / "set", name=name)
    assert not list(tmp_path.iterdir())


def test_a_linked_case_folder_is_neither_read_nor_emptied(golden, tmp_path):
    got = perfect_dump(golden, tmp_path / "got")
    (golden.folder / "mmad").rename(tmp_path / "outside")
    (golden.folder / "mmad").symlink_to(tmp_path / "outside")
    before = contents(tmp_path / "outside")
    for arguments in (["check"], ["check", "--got", got], ["coverage"]):
        assert "outside the set" in refusal(*arguments, golden.folder)
    sim.gen("smoke", golden.folder, case="mmad_int8")
    assert contents(tmp_path / "outside") == before


@pytest.mark.parametrize("link", [".set.partial", ".set.partial/new"])
def test_a_link_among_the_leftovers_is_not_cleared_through(tmp_path, link):
    (tmp_path / "outside" / "new").mkdir(parents=True)
    for file in ("manifest.json", "new/notes.txt"):
        (tmp_path / "outside" / file).write_text("mine")
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / "outside")
    assert "a link" in refusal("gen", "smoke", "-o", tmp_path / "set")
    assert contents(tmp_path / "outside") == {"manifest.json": b"mine", "new/notes.txt": b"mine"}


def test_a_huge_output_of_empty_inputs_is_not_computed(tmp_path):
    empty = np.zeros((1, 0), np.float16)
    golden = sim.run("mmad", {"a": empty, "b": empty.T}, out=tmp_path / "set")

    def enlarge(case):
        case["inputs"]["a"]["shape"], case["inputs"]["b"]["shape"] = [2**17, 0], [0, 2**16]
        case["outputs"]["y"]["shape"] = [2**17, 2**16]

    edit_case(golden, enlarge)
    assert "too short" in refusal("check", golden.folder)
    assert "too short" in refusal("coverage", golden.folder)
