"""Describes the extension module to setuptools, which runs this file from the project's root."""

from pathlib import Path

from cffi import FFI

ROOT = Path("c_ref")

header = (ROOT / "include" / "ascend_sim.h").read_text(encoding="utf-8")

builder = FFI()
builder.cdef(header[header.index("/* BEGIN DECLARATIONS") : header.index("/* END DECLARATIONS")])
builder.set_source(
    "ascend_sim.native._c_ref",
    '#include "ascend_sim.h"',
    sources=sorted(path.as_posix() for path in ROOT.glob("src/**/*.c")),
    depends=sorted(path.as_posix() for path in ROOT.glob("**/*.h")),
    include_dirs=[str(ROOT / "include")],
    # Hidden symbols are called directly, and cannot clash with another copy of the library in a simulator.
    extra_compile_args=["-std=c99", "-O3", "-ffp-contract=off", "-fno-fast-math", "-fvisibility=hidden"],
    # A user's -Ofast reaches the link line, where it would turn on flush-to-zero for the whole process.
    extra_link_args=["-O3", "-fno-fast-math"],
    py_limited_api=True,
)
