"""Stuck-at faults in Fixpipes of three makes."""

import numpy as np

import ascend_sim as sim
from ascend_sim.numbers.dtypes import codes_of, from_codes
from ascend_sim.numbers.formats import BFLOAT16, E4M3, FLOAT16, FLOAT32, INT8, INT32
from tests.benchmarks.gates.netlist import ALL_GATES, synthesize

MAKES = {"staged": ALL_GATES, "fused": "AND,OR,XOR,MUX", "rippled": "NAND,NOR"}
PAIRS = [(INT32, INT8), (FLOAT32, FLOAT16), (INT32, FLOAT16), (INT32, BFLOAT16)]
PAIRS += [(FLOAT32, target) for target in (INT8, BFLOAT16, E4M3, FLOAT32)]
_ROUNDS, _MUTANTS = 3, 2**16


def netlist_of(folder, make, source, target):
    parameters = {"FROM_INT": source == INT32, "TO_BYTE": target == INT8, "FINITE": target == E4M3}
    parameters |= {"E": target.exponent_bits, "F": target.fraction_bits} if target.is_float else {}
    return synthesize(folder, f"{make}.v", "fixpipe", parameters, MAKES[make])


def joined(parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _vectors(acc, word, relu, saturate, y, settled):
    columns = {"acc": codes_of(acc), "word": word, "relu": np.uint8(relu), "saturate": np.uint8(saturate)}
    return {name: np.broadcast_to(each, y.shape)[settled] for name, each in (columns | {"y": codes_of(y)}).items()}


def vectors_of(vector_set, source, target):
    """The settled elements of the scaled cases of exactly this pair."""
    parts = []
    for case in vector_set.select("fixpipe", f"fixpipe-{source}-to-{target}-*"):
        if "scale" in (inputs := case.inputs):
            controls = case.attrs["relu"], case.attrs["saturate"]
            parts.append(_vectors(inputs["acc"], inputs["scale"], *controls, case.outputs["y"], case.settled["y"]))
    return joined(parts)


def _judged(acc, word, controls, source, target):
    """The settled ones of these inputs. `controls` has ReLU in bit 0 and saturation in bit 1."""
    parts = []
    for each in range(4):
        inputs = from_codes(acc[controls == each][np.newaxis], source), word[controls == each]
        attrs = {"dtype": target.name, "relu": bool(each & 1), "saturate": bool(each & 2)}
        y, settled = sim.fixpipe(*inputs, **attrs), sim.settled("fixpipe", *inputs, **attrs)["y"]
        parts.append(_vectors(*inputs, each & 1, each >> 1, y, settled))
    return joined(parts)


def _patterns(rng, width, count):
    """Even, sparse, dense, or a run of ones."""
    a, b, c = rng.integers(0, 2**width, (3, count))
    run = (1 << rng.integers(0, width + 1, count)) - (1 << rng.integers(0, width, count)) & 2**width - 1
    return np.choose(rng.integers(0, 6, count), [a, a, a & b & c, a | b | c, run, a & run])


def pool(source, target, count):
    """Vectors that share no code with the suites: bit patterns, and products near a tie at every exponent."""
    rng = np.random.default_rng(0)
    signs, exponents = rng.choice([1.0, -1.0], (2, count)), rng.integers(-126, 128, count)
    if target.is_float:
        binades = rng.integers(-target.bias - target.fraction_bits - 2, target.bias + 4, count)
        gaps = 2.0 ** (np.maximum(binades, 1 - target.bias) - target.fraction_bits)
    else:
        binades, gaps = rng.integers(-3, 10, count), 1.0
    ties = (np.floor(np.ldexp(1 + _patterns(rng, 23, count) / 2**23, binades) / gaps) + 0.5) * gaps
    if source == INT32:
        exponents = np.clip(binades - rng.integers(0, 32, count), -126, 127)
    scales = np.ldexp(1 + _patterns(rng, 10, count) / 2**10, exponents) * signs[0]
    with np.errstate(all="ignore"):
        aimed = (np.rint(ties / scales).clip(-(2**31), 2**31 - 1) if source == INT32 else ties / scales) * signs[1]
        acc = aimed.clip(-3e38, 3e38).astype(source.name).view(np.uint32).astype(np.int64)
    acc += rng.integers(-1, 2, count) << rng.integers(0, 24, count) * rng.integers(0, 2, count)
    acc = np.where(rng.random(count) < 0.15, _patterns(rng, 32, count), acc).astype(np.uint32)
    anything = rng.integers(0, 2**64, count, np.uint64)
    word = anything & ~np.uint64(0xFFFFE000) | scales.astype(np.float32).view(np.uint32)
    word = np.where(rng.random(count) < 0.1, anything, word)
    return _judged(acc, word, (rng.random(count) < 0.15) + 2 * rng.integers(0, 2, count), source, target)


def _mutants(rng, parents, source, target):
    """Each has a few bits flipped."""
    picks = rng.integers(0, len(parents["y"]), _MUTANTS)
    chosen = {name: codes[picks] for name, codes in parents.items()}
    flips = np.bitwise_xor.reduce((rng.random((3, _MUTANTS)) < 0.4) << rng.integers(0, 32, (3, _MUTANTS)))
    word_flips = np.bitwise_xor.reduce((rng.random((2, _MUTANTS)) < 0.4) << rng.integers(13, 47, (2, _MUTANTS)))
    controls = chosen["relu"] + 2 * chosen["saturate"] ^ rng.integers(0, 4, _MUTANTS) * (rng.random(_MUTANTS) < 0.1)
    acc, word = chosen["acc"] ^ flips.astype(np.uint32), chosen["word"] ^ word_flips.astype(np.uint64)
    return _judged(acc, word, controls, source, target)


def detectable(netlist, vectors, source, target):
    """The faults that some vector shows: one of these, or a mutant of one that was the first to show a rare fault."""
    rng, first = np.random.default_rng(1), netlist.first_to_show(vectors)
    found, parents = first >= 0, {name: codes[np.unique(first)[1:][-300:]] for name, codes in vectors.items()}
    for _ in range(_ROUNDS):
        mutants = _mutants(rng, parents, source, target)
        first = netlist.first_to_show(mutants, ~found)
        found |= first >= 0
        parents = joined([parents, {name: codes[first[first >= 0]] for name, codes in mutants.items()}])
    return found
