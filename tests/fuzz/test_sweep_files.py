"""Any digest file gives a comparison or a refusal, and any .partial file a whole sweep or a refusal."""

import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_sim as sim
from tests.fuzz.mutations import NUMBERS, WORDS, damaged, mutated, outcome

INPUTS = 64


def sweep(out, **settings):
    span = {"first": 0x3F800000, "last": 0x3F800000 + INPUTS - 1, "chunk": 16}
    return sim.sweep("cast", {"dtype": "float16", "saturate": True}, out, against="numpy", **span, **settings)


@pytest.fixture(scope="module")
def whole(folder):
    """The digest file and the journal of one sweep."""
    sweep(folder / "ours")

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(folder / "stopped", progress=stop)
    return (folder / "ours").read_bytes(), (folder / "stopped.partial").read_bytes()


@st.composite
def with_an_odd_word(draw, text):
    lines = [line.split(" ") for line in text.decode().replace("=", " = ").split("\n")]
    words = draw(st.sampled_from(lines))
    words[draw(st.integers(0, len(words) - 1))] = draw(
        st.sampled_from([*WORDS, *map(str, NUMBERS), *map(hex, NUMBERS)])
    )
    return "\n".join(map(" ".join, lines)).replace(" = ", "=").encode()


@given(st.data())
def test_a_digest_file(folder, whole, data):
    (folder / "theirs").write_bytes(data.draw(damaged(whole[0]) | with_an_odd_word(whole[0])))
    str(outcome(sim.compare_sweeps, folder / "ours", folder / "theirs"))
    if outcome(sweep, folder / "theirs"):
        assert (folder / "theirs").read_bytes() == whole[0]


@given(st.data())
def test_a_journal(folder, whole, data):
    header, line = whole[1].splitlines(keepends=True)
    record = line.rstrip().partition(b" ")[2]
    records = mutated(json.loads(record)).map(lambda tree: json.dumps(tree).encode()) | damaged(record)
    with_checksum = records.map(lambda text: header + b"%08x %s\n" % (zlib.crc32(text), text))
    (folder / "resumed.partial").write_bytes(data.draw(damaged(whole[1]) | with_checksum))
    if result := outcome(sweep, folder / "resumed"):
        assert (len(result.digests), result.tally.compared, result.tally.mismatches) == (4, INPUTS, 0)
        assert str(result)
