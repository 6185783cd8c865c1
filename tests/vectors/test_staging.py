import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import ascend_sim as sim
from ascend_sim.vectors import staging
from tests.commands import command, contents, flip_bit, refusal

KILLED_MIDWAY = """
import os, sys, ascend_sim as sim
sim.gen("smoke", sys.argv[1], seed=1, progress=lambda name, done: done > 0.5 and os.kill(os.getpid(), 9))
"""


@pytest.fixture
def old(tmp_path):
    return sim.gen("smoke", tmp_path / "set", op="cast").folder


@pytest.mark.parametrize("has_old_set", [False, True])
def test_a_killed_run_leaves_no_half_set_and_the_next_run_tidies_up(tmp_path, has_old_set):
    folder = tmp_path / "set"
    before = contents(sim.gen("smoke", folder, op="cast").folder) if has_old_set else None
    assert subprocess.run([sys.executable, "-c", KILLED_MIDWAY, folder]).returncode == -signal.SIGKILL
    assert (contents(folder) if folder.exists() else None) == before
    sim.gen("smoke", folder, op="mmad")
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
    assert sim.check(folder).passed


def test_running_out_of_room_harms_nothing(old, tmp_path):
    before = contents(tmp_path)
    result = subprocess.run(
        [sys.executable, "-B", "-m", "ascend_sim", "gen", "smoke", "-o", old, "--seed", "1"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert result.stderr == f"error: {old}: cannot be written: File too large; nothing was changed\n"
    assert contents(tmp_path) == before


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_new_set_replaces_an_old_one_wholly(old, tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        monkeypatch.setattr(staging, "_exchange", lambda *folders: False)
    sim.gen("smoke", old, op="mmad")
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
    assert contents(old) == contents(sim.gen("smoke", tmp_path / "fresh", op="mmad").folder)


def test_an_old_set_that_was_moved_aside_is_put_back(old, tmp_path):
    before = contents(old)
    (tmp_path / ".set.partial").mkdir()
    old.rename(tmp_path / ".set.partial/old")
    with pytest.raises(KeyboardInterrupt), staging.staged(old):
        raise KeyboardInterrupt
    assert contents(old) == before


def test_a_folder_that_holds_anything_else_is_kept(old, tmp_path):
    case_folder = next(path for path in old.iterdir() if path.is_dir())
    (case_folder / "notes.txt").write_text("mine")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/manifest.json").write_text("{}")
    before = contents(tmp_path)
    assert "notes.txt" in refusal("gen", "smoke", "-o", old)
    assert "not replaced" in refusal("gen", "smoke", "-o", tmp_path / "other")
    assert "is a file" in refusal("gen", "smoke", "-o", case_folder / "notes.txt")
    assert contents(tmp_path) == before


def test_the_current_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "current one" in refusal("gen", "smoke", "-o", ".")


def test_two_runs_into_one_folder_cannot_mix(tmp_path):
    second_runs = []

    def start_another(name, done):
        if done > 0 and not second_runs:
            second_runs.append(command("gen", "smoke", "-o", tmp_path / "set", "--seed", "1"))

    sim.gen("smoke", tmp_path / "set", op="cast", progress=start_another)
    assert second_runs[0].exit_code == 2
    assert "another run" in second_runs[0].output
    assert contents(tmp_path / "set") == contents(sim.gen("smoke", tmp_path / "alone", op="cast").folder)


def test_a_failed_run_removes_only_the_parents_that_it_made(tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(KeyboardInterrupt), staging.staged(tmp_path / "mine/a/b/set"):
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


def test_racing_runs_leave_one_whole_set(tmp_path):
    def attempt(seed):
        with suppress(sim.InvalidFile):
            return sim.gen("smoke", tmp_path / "raced/set", op="mmad", seed=seed % 2)

    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(attempt, range(60))))
    alone = [contents(sim.gen("smoke", tmp_path / "alone", op="mmad", seed=seed).folder) for seed in (0, 1)]
    assert contents(tmp_path / "raced/set") in alone


def test_each_set_with_changed_files_is_kept_under_its_own_name(old, tmp_path):
    nights = []
    for night in range(2):
        flip_bit(next(old.glob("*/y.bin")), bit=night)
        nights.append(contents(old))
        (warning,) = sim.gen("smoke", old, op="cast").warnings
        assert f"kept as {old}.kept-{night + 1}, since 1 file" in warning
    assert [contents(tmp_path / f"set.kept-{number}") for number in (1, 2)] == nights
    assert sim.check(old).passed


def test_a_set_that_only_lacks_a_file_is_replaced(old, tmp_path):
    next(old.glob("*/y.bin")).unlink()
    assert not sim.gen("smoke", old, op="cast").warnings
    assert os.listdir(tmp_path) == ["set"]


def test_a_mount_point_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path)
    with pytest.raises(sim.InvalidFile, match="mount point; name a folder inside it"):
        sim.gen("smoke", tmp_path, progress=lambda *_: pytest.fail("the work began"))
    assert sim.gen("smoke", tmp_path / "set", op="mmad").cases
