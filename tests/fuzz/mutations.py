"""Damage for valid files: to their bytes, and to the tree of values that they hold."""

import copy
import json
import math
import tracemalloc

from hypothesis import settings
from hypothesis import strategies as st

import ascend_sim as sim

_MEMORY_BOUND = 256 << 20  # every sample is a few kilobytes

NUMBERS = [0, 1, -1, 2, 3, 255, 2**31 - 1, 2**31, 2**33, 2**53 + 1, 2**63 - 1, 2**63, 2**64, -(2**63), 10**400]
FLOATS = [0.5, -0.0, 1.0, 5e-324, 1e-250, 1e250, 1e308, -1e308, math.nan, math.inf, -math.inf]
WORDS = [
    *("", " ", "x", "y", "../x", "/", "a\0b", "a\nb", "注释", "n" * 5000, "nan", "0x7C01", "0x", "4x0", "9" * 5000),
    *("float32", "float64", "float16", "int4", "int8", "uint64", "hifloat8", "cast", "mmad", "ngraph.quantize"),
    *("uniform", "log_uniform", "integers", "all_codes", "scale_words", "measured", "ascend910b", "hybrid", "SAME"),
]
SHAPES = [[], [0], [0, 2**40], [2**40, 0], [2**32, 0], [0, 2**32], [2**62, 0, 2**62], [2**20] * 3, [1] * 33, [1] * 65]


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


leaves = st.sampled_from([*NUMBERS, *FLOATS, *WORDS, True, False, None]) | st.sampled_from(SHAPES)
odd_values = st.one_of(
    leaves,
    st.sampled_from(NUMBERS + FLOATS),
    st.lists(leaves, max_size=3),
    st.dictionaries(st.sampled_from(WORDS), leaves, max_size=2),
    st.just(nested(60)),
)


def fewer_examples(divisor):
    """For a reader whose every example costs much."""
    return settings(max_examples=max(settings().max_examples // divisor, 1))


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


@st.composite
def mutated(draw, tree, keys=()):
    """The tree with a few values replaced, removed or renamed, or added under one of `keys`."""
    tree = copy.deepcopy(tree)
    for _ in range(draw(st.sampled_from([1, 1, 1, 2, 3]))):
        if not (places := list(_places(tree))):
            break
        parent, key = places[draw(st.integers(0, 1 << 16)) % len(places)]
        change = draw(st.sampled_from(["replace", "replace", "borrow", "remove", "rename", "add"]))
        if change == "remove":
            del parent[key]
        elif change == "borrow":
            other, other_key = places[draw(st.integers(0, 1 << 16)) % len(places)]
            parent[key] = copy.deepcopy(other[other_key])
        elif change == "replace" or isinstance(parent, list):
            parent[key] = copy.deepcopy(draw(odd_values))
        else:
            new_key = draw(st.sampled_from(keys if keys and change == "add" else WORDS))
            parent[new_key] = parent.pop(key) if change == "rename" else copy.deepcopy(draw(odd_values))
    return tree


_SPLICES = [b"\0", b"\xff", b"\n", b"\r", b'"', b"'", b"-", b"9" * 30, b"[" * 5000, b"(" * 5000, b'{"a":' * 5000]


@st.composite
def _spliced(draw, data):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, 1 << 20)) % (len(data) + 1)
        stop = start + draw(st.sampled_from([0, 1, 1, 8, len(data)]))
        data = data[:start] + draw(st.sampled_from(_SPLICES) | st.binary(max_size=4)) + data[stop:]
    return data


def damaged(data):
    """Any bytes, or these with a few stretches replaced."""
    return st.one_of(st.binary(max_size=200), _spliced(data), _spliced(data))


def as_toml(table):
    return "".join(f"{_toml_value(key)} = {_toml_value(value)}\n" for key, value in table.items()).encode()


def _toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml_value(key)} = {_toml_value(v)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml_value, value)) + "]"
    if value is None:
        return "1979-05-27T07:32:00Z"  # TOML has no null, and JSON no date
    return repr(value) if isinstance(value, float) else json.dumps(value)


def outcome(function, *arguments, **options):
    """The result, or None for a refusal. Any other exception, or a large allocation, fails the test."""
    tracemalloc.start()
    try:
        return function(*arguments, **options)
    except sim.InvalidArgument:
        return None
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < _MEMORY_BOUND
