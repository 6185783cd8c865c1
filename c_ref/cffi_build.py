"""Describes the extension module to setuptools, which runs this file from the project's root.

Only the wrapper is compiled here. setup.py links it with the objects of the plain library.
"""

from pathlib import Path

from cffi import FFI

HEADERS = [Path("c_ref", name) for name in ("include/ascend_sim.h", "src/drawing.h", "src/masks/sum_masks.h")]

builder = FFI()
for path in HEADERS:
    header = path.read_text(encoding="utf-8")
    builder.cdef(header[header.index("/* BEGIN DECLARATIONS") : header.index("/* END DECLARATIONS")])
builder.set_source(
    "ascend_sim.native._c_ref",
    "".join(f'#include "{path.name}"\n' for path in HEADERS),
    include_dirs=sorted({str(path.parent) for path in HEADERS}),
    py_limited_api=True,
)
