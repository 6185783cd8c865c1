"""The sweep that most of these tests run: float32 to bfloat16 from 1.0, in four spans."""

import ascend_sim as sim

ATTRS = {"dtype": "bfloat16", "saturate": False}
FIRST, LAST = 0x3F800000, 0x3F8FFFFF
PLANTED = 0x3F812345  # in functions.c; it rounds down to 0x3F81
CAST = ("sweep", "cast", "--attr", "dtype=bf16", "--attr", "saturate=false")
COMMAND = (*CAST, "--first", hex(FIRST), "--last", hex(LAST))


def sweep(out=None, attrs=ATTRS, **settings):
    return sim.sweep("cast", attrs, out, **{"first": FIRST, "last": LAST} | settings)
