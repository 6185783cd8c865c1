"""Describes the extension module to setuptools, which runs this file from the project's root.

Only the wrapper is compiled here. setup.py links it with the objects of the plain library.
"""

from pathlib import Path

from cffi import FFI

HEADER = Path("c_ref/include/ascend_sim.h")

header = HEADER.read_text(encoding="utf-8")

builder = FFI()
builder.cdef(header[header.index("/* BEGIN DECLARATIONS") : header.index("/* END DECLARATIONS")])
builder.set_source(
    "ascend_sim.native._c_ref",
    '#include "ascend_sim.h"',
    include_dirs=[str(HEADER.parent)],
    py_limited_api=True,
)
