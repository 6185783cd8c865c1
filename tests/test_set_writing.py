"""SetWriter, appending, shared inputs, and a set in git."""

import json
import os
import shutil
import subprocess
import tarfile
import weakref
from pathlib import Path

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.vectors import reader
from tests.commands import REPOSITORY, command, contents, flip_bit, perfect_dump, refusal

WEIGHT = (np.arange(64 * 32) * 37 % 251).astype(np.int8).reshape(64, 32)
X = np.linspace(-9, 9, 512, dtype=np.float32)
HALF = {"dtype": "float16", "saturate": True}
EVERYTHING = {"formats": ["npy", "safetensors", "ttk", "testfloat"], "testbench": True}
CALLS = [
    ("cast", {"x": X}, HALF),
    ("dynamic_block_quant", {"x": WEIGHT.astype(np.float16)}, {}),
    ("cast", {"x": X}, {"dtype": "int16", "saturate": True}),
    ("dynamic_block_quant", {"x": WEIGHT.astype(np.float16)}, {"dst_type": "int8"}),
]


def layer(number):
    return {"a": np.full((2, 64), number, np.int8), "b": WEIGHT}


def tree(folder):
    return contents(folder), sorted(folder.rglob("*"))


def write(out, calls, **settings):
    with sim.SetWriter(out, **settings) as writer:
        for call in calls:
            writer.add(*call)
    return writer.written


def test_a_weight_is_stored_once_and_every_case_reads_it(tmp_path):
    written = write(tmp_path / "set", [("mmad", layer(n)) for n in (1, 2, 3)])
    assert [file for file, data in contents(written.folder).items() if data == WEIGHT.tobytes()] == ["mmad/b.bin"]
    for number, case in enumerate(sim.open_set(written.folder).cases, 1):
        assert np.array_equal(case.outputs["y"], layer(number)["a"].astype(np.int32) @ WEIGHT)
        assert np.array_equal(case.inputs["b"], WEIGHT)
    got = perfect_dump(written, tmp_path / "got")
    assert sim.check(written.folder, got)
    flip_bit(got / "mmad-3/y.bin")
    report = sim.check(written.folder, got, repro=tmp_path / "repro")
    assert report.exit_code == 1
    assert sim.check(tmp_path / "repro")
    flip_bit(written.folder / "mmad/b.bin")
    assert sim.check(written.folder, case="mmad-3").exit_code == 1
    assert "1 file of the set altered" in str(sim.check(written.folder))
    with pytest.warns(UserWarning, match=r"set.kept-1, since 1 file in it had been changed \(mmad/b.bin\)"):
        write(written.folder, CALLS)


def test_tools_that_find_files_by_name_get_their_own_copies(tmp_path):
    files = contents(write(tmp_path / "set", CALLS, **EVERYTHING).folder)
    assert "cast-2/x.bin" not in files
    assert files["cast-2/x.hex"] == files["cast/x.hex"]
    assert files["ttk+replay/dynamic_block_quant-2/input_0_float16.bin"] == WEIGHT.astype(np.float16).tobytes()


def test_default_names_step_round_those_that_are_taken(tmp_path):
    with sim.SetWriter(tmp_path / "set") as writer:
        names = [writer.add(*CALLS[0], name=name) for name in ("CAST-2", None, None, "cast-4", None)]
        with pytest.raises(sim.InvalidArgument, match="'Cast-3' is already taken"):
            writer.add(*CALLS[0], name="Cast-3")
    assert names == ["CAST-2", "cast", "cast-3", "cast-4", "cast-5"]
    assert sim.check(tmp_path / "set")


@pytest.mark.parametrize("error", [FileNotFoundError, KeyboardInterrupt])
def test_an_error_in_the_block_passes_through_and_changes_nothing(tmp_path, error):
    write(tmp_path / "set", CALLS[:1])
    before = tree(tmp_path)
    for out, append in (("set", False), ("set", True), ("new/set", False)):
        with pytest.raises(error), sim.SetWriter(tmp_path / out, append=append) as writer:  # noqa: PT012
            writer.add(*CALLS[1])
            raise error
    with pytest.raises(sim.InvalidArgument, match="no case was added"):
        write(tmp_path / "set", [])
    with pytest.raises(sim.InvalidArgument, match="needs an open set"):
        writer.add(*CALLS[1])
    assert tree(tmp_path) == before


def test_a_case_that_fails_half_written_leaves_nothing(tmp_path):
    undefined = {"x": X * np.float32("inf"), "zero_point": np.int8(0), "scale_inv": np.float32(0)}
    with sim.SetWriter(tmp_path / "set") as writer:
        with pytest.raises(sim.InvalidArgument, match="undefined"):
            writer.add("shlo.quantize", undefined, {"dtype": "int8"})
        writer.add("cast", {"x": undefined["x"]}, HALF)
    assert sorted(contents(tmp_path / "set")) == [".gitattributes", "cast/x.bin", "cast/y.bin", "manifest.json"]


def test_the_writer_holds_no_tensor(tmp_path):
    with sim.SetWriter(tmp_path / "set") as writer:
        alive = weakref.ref(x := X.copy())
        writer.add("cast", {"x": x}, HALF)
        del x
        assert alive() is None


def test_appending_gives_the_set_that_one_block_would(tmp_path):
    sim.run(*CALLS[0], out=tmp_path / "set", append=True, **EVERYTHING)
    for call in CALLS[1:]:
        sim.run(*call, out=tmp_path / "set", append=True)
    assert contents(tmp_path / "set") == contents(write(tmp_path / "whole", CALLS, **EVERYTHING).folder)


def test_appending_reads_no_unrelated_file_and_keeps_what_is_the_users(tmp_path, monkeypatch):
    folder = write(tmp_path / "set", CALLS, formats="memh", lanes=4).folder
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["owner"] = manifest["cases"][0]["owner"] = "QA"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "notes.txt").write_text("mine")
    flip_bit(folder / "cast/x.bin")
    hashed, sha256 = [], reader.file_sha256
    monkeypatch.setattr(reader, "file_sha256", lambda path: hashed.append(path) or sha256(path))
    sim.run(*CALLS[0], out=folder, append=True)
    assert hashed == [folder / "cast/x.bin"]
    after = json.loads((folder / "manifest.json").read_text())
    assert after["cases"].pop()["inputs"]["x"]["file"] == "cast-3/x.bin"  # and not the damaged one
    assert after == manifest
    assert (folder / "notes.txt").read_text() == "mine"
    assert np.array_equal(sim.load_tensor(folder / "cast-3/x.hex", "float32", X.shape, lanes=4), X)


def test_every_set_of_the_first_release_takes_another_case(tmp_path):
    with tarfile.open(REPOSITORY / "tests/promises/0589cbc/sets.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folders = [path.parent for path in tmp_path.rglob("manifest.json")]
    assert folders
    for folder in folders:
        before, old = contents(folder), sim.open_set(folder)
        chip = old.chip.name if old.chip.name in ("ascend950", "ascend910b") else old.chip
        new = sim.run(*CALLS[0], out=folder, name="new", append=True, chip=chip)
        assert sim.open_set(folder).manifest.chip == old.manifest.chip
        assert [case.name for case in new.cases] == [*(case.name for case in old.cases), "new"]
        assert sim.check(folder, case="new")
        after = contents(folder)
        assert {file for file in before if after[file] != before[file]} <= {"manifest.json", *old.manifest.other_files}
        assert not sim.open_set(folder).altered_files()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chip": "Ascend910B3"}, "chip is ascend910b, but .* is for ascend950"),
        ({"chip": sim.load_chip("ascend950").with_readings(multiply_add="fused")}, "not the profile"),
        ({"name": "CAST"}, "'CAST' is already taken"),
        ({"name": "mine"}, "mine/y.bin: is no part of the set"),
        ({"name": "link"}, "leads outside the set"),
        ({"name": "notes"}, "cannot be written"),
        ({"formats": "memh", "lanes": 2}, "has lanes 1"),
        ({"testbench": True}, "without a testbench"),
    ],
)
def test_what_cannot_join_a_set_is_refused_by_name(tmp_path, settings, message):
    folder = write(tmp_path / "set", CALLS[:1]).folder
    (folder / "mine").mkdir()
    (folder / "mine/y.bin").write_text("a dump")
    (folder / "notes").write_text("mine")
    (folder / "link").symlink_to(tmp_path)
    before = tree(tmp_path)
    with pytest.raises(sim.InvalidArgument, match=message):
        sim.run(*CALLS[0], out=folder, append=True, **settings)
    assert tree(tmp_path) == before


def test_an_edited_bench_is_not_overwritten(tmp_path):
    folder = write(tmp_path / "set", CALLS[:1], testbench=True).folder
    flip_bit(folder / "testbench/cast.cases")
    with pytest.raises(sim.InvalidFile, match=r"cast\.cases: was changed"):
        sim.run(*CALLS[0], out=folder, append=True)


def test_an_append_that_stops_at_any_move_is_undone(tmp_path, monkeypatch):
    """A copy of everything at the moment of a move is what a kill would leave."""
    folder = write(tmp_path / "work/set", CALLS[:2], testbench=True).folder
    before, replace, moments = tree(folder), Path.replace, []

    def move(source, target):
        if "new" in source.parts:
            moments.append(shutil.copytree(tmp_path / "work", tmp_path / f"killed-{len(moments)}") / "set")
            if source.name == "manifest.json":
                raise OSError(28, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move)
        with pytest.raises(sim.InvalidFile, match="nothing was changed"):
            sim.run(*CALLS[2], out=folder, name="lost", append=True)
    assert tree(folder) == before
    whole = contents(sim.run(*CALLS[3], out=folder, append=True).folder)
    assert len(moments) > 4
    for killed in moments:
        assert [case.altered_files() for case in sim.open_set(killed).cases] == [[], []]
        assert contents(sim.run(*CALLS[3], out=killed, append=True).folder) == whole
        assert not (killed / "lost").exists()


def test_a_case_may_take_an_output_of_the_set_that_it_joins(tmp_path):
    folder = write(tmp_path / "set", CALLS[:1]).folder
    words = ("run", "Cast", "--in", f"x={folder}/cast/y.bin:float16", "-o", folder)
    words += ("--attr", "dtype=int8", "--attr", "saturate=true")
    assert "name another folder" in refusal(*words)
    assert "the new case is cast-2" in command(*words, "--append").output


def test_git_converts_no_line_end_in_a_set(tmp_path):
    def git(*words):
        settings = ("-c", "core.autocrlf=true", "-c", "user.name=test", "-c", "user.email=test@example.com")
        own = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "HOME": str(tmp_path)}
        subprocess.run(["git", *settings, *words], cwd=tmp_path, env=own, check=True, capture_output=True)

    text = np.frombuffer(b"one\ntwo\n", np.int8)
    folder = write(tmp_path / "repo/set", [("cast", {"x": text}, HALF)], testbench=True).folder
    shutil.copytree(folder, tmp_path / "repo/bare", ignore=shutil.ignore_patterns(".gitattributes"))
    assert sim.check(tmp_path / "repo/bare")
    git("init", "repo")
    git("-C", "repo", "add", ".")
    git("-C", "repo", "commit", "-m", "sets")
    git("clone", "repo", "clone")
    assert contents(tmp_path / "clone/set") == contents(folder)
    assert (tmp_path / "clone/bare/cast/x.bin").read_bytes() == b"one\r\ntwo\r\n"


def test_edited_git_attributes_are_not_lost(tmp_path):
    folder = write(tmp_path / "set", CALLS[:1]).folder
    (folder / ".gitattributes").write_text("*.bin filter=lfs\n")
    sim.run(*CALLS[0], out=folder, append=True)
    sim.run(*CALLS[0], out=folder)
    assert (tmp_path / "set.kept-1/.gitattributes").read_text() == "*.bin filter=lfs\n"
