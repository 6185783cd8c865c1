import shlex
from pathlib import Path

import pytest

import ascend_sim as sim
from tests.commands import command, refusal
from tests.sweeping.samples import ATTRS, COMMAND, FIRST, PLANTED, sweep

SMALL = {"first": FIRST, "last": FIRST + 99, "chunk": 30}


def test_the_printed_commands_lead_to_the_input(library):
    arguments = (*COMMAND, "--chunk", 300_001)
    for turn in range(3):
        assert command(*arguments, "-o", f"ours{turn}").exit_code == 0
        assert command(*arguments, "-o", f"theirs{turn}", "--library", library, "--function", "one_bug").exit_code == 1
        compared = command("sweep", "--compare", f"ours{turn}", f"theirs{turn}")
        assert compared.exit_code == 1
        arguments = shlex.split(compared.output.splitlines()[-2])[1:]
    assert compared.output.splitlines() == [
        "first differing input: 0x3F812345 (1.00888884)",
        "  ours2: 0x3F81 (1.0078125)",
        "  theirs2: 0x3F80 (1.0)",
        "FAIL: 74 inputs compared by digest, 1 of 74 chunks different",
    ]


def test_a_scale_word_is_narrowed_to_its_input(library):
    around = {"first": PLANTED - 1, "last": PLANTED + 1}
    sim.sweep("trans_quant_param_v2", {}, "ours", **around)
    sim.sweep("trans_quant_param_v2", {}, "theirs", library=library, function="packs", **around)
    compared = sim.compare_sweeps("ours", "theirs")
    assert (list(compared.first_chunk), compared.next_command) == ([PLANTED], None)
    assert str(compared).startswith("first differing input: 0x3F812345 (1.00888884)\nFAIL")


def test_equal_digests_pass_in_another_party_s_spelling():
    sweep("ours", **SMALL)
    text = Path("ours").read_text().replace("dtype=bfloat16 round_mode=rint", "dtype=bf16").replace("0x3F8", "0x3f8")
    Path("theirs").write_text(text, newline="\r\n")
    compared = command("sweep", "--compare", "ours", "theirs")
    assert compared.exit_code == 0
    assert compared.output == "PASS: 100 inputs compared by digest, 0 of 4 chunks different\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attrs": ATTRS | {"saturate": True}}, "saturate=true, not"),
        ({"first": FIRST + 1, "last": FIRST + 100}, "first 0x3F800001, not 0x3F800000"),
        ({"last": FIRST + 98}, "last 0x3F800062, not"),
        ({"chunk": 31}, "chunk 31, not 30"),
    ],
)
def test_other_settings_are_refused_even_where_the_digests_are_equal(change, message):
    sweep("ours", **SMALL)
    sweep("theirs", **SMALL | change)
    assert message in refusal("sweep", "--compare", "ours", "theirs")


def test_another_operator_a_missing_file_and_the_same_file_are_refused():
    sweep("ours", **SMALL)
    sim.sweep("trans_quant_param_v2", {}, "packed", **SMALL)
    Path("link").symlink_to("ours")
    for other, message in {"packed": "op trans_quant_param_v2, not cast", "gone": "No such", "link": "same"}.items():
        assert message in refusal("sweep", "--compare", "ours", other)


def test_no_cut_or_altered_file_passes_even_against_its_own_copy():
    sweep("whole", **SMALL)
    whole = Path("whole").read_bytes()
    lines = whole.splitlines(keepends=True)
    damaged = [whole[:size] for size in range(len(whole) - 1)]
    damaged += [b"".join(lines[:at] + lines[at + 1 :]) for at in range(len(lines))]
    damaged += [b"".join(lines[: at + 1] + lines[at:]) for at in range(len(lines))]
    damaged += [whole.replace(lines[7][11:], b"0" * 64 + b"\n", 1), whole.replace(b"0x3F80001E", b"0x3F80001F")]
    damaged += [whole.replace(b"chunk 30", b"chunk 0"), whole.replace(b"sweep 1", b"sweep 2"), b"\xff\x00" * 50]
    for content in damaged:
        Path("a").write_bytes(content)
        Path("b").write_bytes(content)
        with pytest.raises(sim.InvalidFile, match=r"^a: "):
            sim.compare_sweeps("a", "b")
