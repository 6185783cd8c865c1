"""All 2^32 inputs through each cast to an 8-bit type and both packing modes, on every C backend.

The backends must agree with each other and with vectors/sweeps.json. Run as `python -m tests.benchmarks.exhaustive`.
"""

import argparse
import json
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

import ascend_sim as sim
from ascend_sim.base.threads import threaded_map

RECORD = Path(__file__).parents[2] / "vectors" / "sweeps.json"
LAST = 0xFFFFFFFF
# The instruction has no cast from float32 to int8 or uint8.
CASTS = [("float8_e4m3fn", "rint"), ("float8_e5m2", "rint"), ("hifloat8", "round"), ("hifloat8", "hybrid")]
SWEEPS = [
    *(("cast", {"dtype": d, "round_mode": mode, "saturate": sat}) for d, mode in CASTS for sat in (False, True)),
    *(("trans_quant_param_v2", {"round_mode": mode}) for mode in (0, 1)),
]
# Each sample straddles a point at which some result changes.
SAMPLE_INPUTS = 1 << 15
SAMPLE_CENTRES = [
    0x34000000,  # 2^-23: half of hifloat8's least denormal
    0x3A800000,  # 2^-10: half of e4m3's least subnormal
    0x3F880000,  # 1.0625: a tie in e4m3 and hifloat8
    0x47200000,  # 40960: hifloat8 overflows
    0x47700000,  # 61440: e5m2 overflows
    0x7F800000,  # the largest numbers, infinity and NaN
    0x80800000,  # subnormal to normal
    0xC1900000,  # -18: a tie in e5m2, where hybrid rounding takes its threshold from the low bits
    0xC3E80000,  # -464: e4m3 overflows
]
ORACLE_BLOCK = 1 << 18


def title(op, attrs):
    return " ".join([op, *(f"{name}={str(value).lower()}" for name, value in attrs.items())])


def sample_digests(op, attrs, backend):
    """The digest of each sample as one chunk, by its first input."""
    starts = [centre - SAMPLE_INPUTS // 2 for centre in SAMPLE_CENTRES]
    return {
        f"0x{at:08X}": sim.sweep(
            op, attrs, first=at, last=at + SAMPLE_INPUTS - 1, chunk=SAMPLE_INPUTS, backend=backend
        ).digests[0]
        for at in starts
    }


def agreed_entry(op, attrs, first, last, backends):
    entries = []
    for backend in backends:
        began = time.perf_counter()
        swept = sim.sweep(op, attrs, first=first, last=last, backend=backend)
        rate = (last - first + 1) / (time.perf_counter() - began) / 1e9
        print(f"{title(op, attrs):62} {backend:10} {swept.overall[:16]} {rate:5.2f} G/s", flush=True)
        samples = sample_digests(op, attrs, backend)
        entries.append({"op": op, "attrs": attrs, "overall": swept.overall, "samples": samples})
    if any(entry != entries[0] for entry in entries):
        sys.exit(f"FAIL: the backends differ on {title(op, attrs)}; `ascend-sim sweep --against` finds where")
    return entries[0]


def oracle_counts(dtype, oracle_dtype, first, last):
    """For each saturation mode, how many inputs are equal, are wrong, or are left out and why."""
    oracle_values = np.arange(256, dtype=np.uint8).view(oracle_dtype).astype(np.float32)
    is_nan, is_finite = np.isnan(oracle_values), np.isfinite(oracle_values)

    def count(start):
        x = np.arange(start, min(start + ORACLE_BLOCK, last + 1), dtype=np.uint32).view(np.float32)
        with np.errstate(all="ignore"):
            expected = x.astype(oracle_dtype).view(np.uint8)
        plain, saturated = (sim.cast(x, dtype, saturate=saturate).view(np.uint8) for saturate in (False, True))
        other = plain != expected
        other_nan = np.count_nonzero(is_nan[plain[other]] & is_nan[expected[other]])
        finite = is_finite.take(expected)
        equal, comparable = np.count_nonzero(finite & (saturated == expected)), np.count_nonzero(finite)
        return {
            (False, "equal"): len(x) - np.count_nonzero(other),
            (False, "NaN in both, but the library keeps the sign or picks another NaN code"): other_nan,
            (False, "wrong"): np.count_nonzero(other) - other_nan,
            (True, "equal"): equal,
            (True, "left out, as the library cannot saturate and gives inf or NaN"): len(x) - comparable,
            (True, "wrong"): comparable - equal,
        }

    counts = Counter()
    for block in threaded_map(count, range(first, last + 1, ORACLE_BLOCK)):
        counts.update(block)
    return counts


def compare_with_oracles(first, last):
    import en_dtypes
    import ml_dtypes

    oracles = {"float8_e4m3fn": ml_dtypes, "float8_e5m2": ml_dtypes, "hifloat8": en_dtypes}
    for dtype, library in oracles.items():
        counts = oracle_counts(dtype, getattr(library, dtype), first, last)
        for (saturate, outcome), count in counts.items():
            print(f"{dtype} saturate={saturate} against {library.__name__}: {count:,} {outcome}", flush=True)
        if counts[False, "wrong"] or counts[True, "wrong"] or not counts[False, "equal"]:
            sys.exit(f"FAIL: {dtype} is not shown equal to {library.__name__}")
    print("left out whole: hybrid rounding and the packing, which neither library has")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the record, after a change of bits that is meant")
    parser.add_argument("--oracles", action="store_true", help="also compare with ml_dtypes and en_dtypes")
    for end, default in (("--first", 0), ("--last", LAST)):
        parser.add_argument(end, type=lambda text: int(text, 0), default=default, help="a trial, without the record")
    arguments = parser.parse_args()
    first, last = arguments.first, arguments.last
    whole = (first, last) == (0, LAST)
    if arguments.write and not whole:
        parser.error("--write needs the whole range")
    recorded = json.loads(RECORD.read_text()) if whole and not arguments.write else None

    backends = [name for name in sim.backends() if name != "numpy"]
    entries = [agreed_entry(op, attrs, first, last, backends) for op, attrs in SWEEPS]
    record = {"first": "0x00000000", "last": "0xFFFFFFFF", "chunk": 1 << 24, "sample_inputs": SAMPLE_INPUTS}
    record["sweeps"] = entries
    if recorded is not None and record != recorded:
        changed = [title(entry["op"], entry["attrs"]) for entry in entries if entry not in recorded["sweeps"]]
        sys.exit(f"FAIL: not as in {RECORD.name}: {'; '.join(changed) or 'the list of sweeps or their settings'}")
    if arguments.oracles:
        compare_with_oracles(first, last)
    if arguments.write:
        RECORD.write_text(json.dumps(record, indent=1) + "\n")
    use = "written" if arguments.write else "matched" if whole else "not used"
    print(f"{len(entries)} sweeps of {last - first + 1:,} inputs on {', '.join(backends)}; {RECORD.name} {use}")


if __name__ == "__main__":
    main()
