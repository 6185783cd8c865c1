"""Neither the host's floating-point modes, a user's compiler flags nor an older CPU changes a bit."""

import ctypes
import functools
import gc
import platform
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

import ascend_sim as sim
from ascend_sim.operators import bind
from tests.c_ref import other_cpu
from tests.commands import REPOSITORY
from tests.native.cube_calls import assert_gives_the_models_sums, layer_samples, run_range
from tests.native.elementwise_calls import KERNELS, assert_gives_the_models_bits, run_guarded
from tests.native.fitted_calls import assert_gives_fitted_codes, assert_gives_fitted_masks
from tests.tools import require_tool

IS_X86 = platform.machine() == "x86_64"

# The state is the control bits and the exception flags, in one word.
STATE = r"""
#if defined(__aarch64__)
unsigned get(void)
{
    unsigned long control, flags;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(flags));
    return control | flags;
}
void set(unsigned s) { __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(s & ~0xFFul), "r"(s & 0xFFul)); }
#else
#include <xmmintrin.h>
unsigned get(void) { return _mm_getcsr(); }
void set(unsigned state) { _mm_setcsr(state); }
#endif
"""
# For x86-64 and for aarch64.
STATES = {
    "default": (0x1F80, 0),
    "flags raised": (0x1FBF, 0x9F),
    "flushing": (0x9FC0, 1 << 24),
    "downward": (0x3F80, 2 << 22),
    "upward": (0x5F80, 1 << 22),
    "toward zero and flushing": (0xFFC0, 7 << 22),
    "traps or default NaN": (0x0000, 1 << 25),
}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    library = tmp_path_factory.mktemp("state") / "state.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=STATE, text=True, check=True)
    return ctypes.CDLL(library)


@pytest.mark.parametrize("name", STATES)
def test_the_floating_point_state_is_neither_obeyed_nor_changed(host, name):
    state = STATES[name][0 if IS_X86 else 1]

    @contextmanager
    def in_that_state():
        gc.disable()  # Hypothesis times each collection, in floats, which would raise flags or trap
        before = host.get()
        host.set(state)
        try:
            yield
        finally:
            after = host.get()
            host.set(before)
            gc.enable()
        assert after == state

    for kernel in KERNELS:
        run = functools.partial(run_guarded, kernel=kernel, skew=0, surrounding=in_that_state)
        assert_gives_the_models_bits(run)
        assert_gives_fitted_codes(run)
        assert_gives_fitted_masks(functools.partial(run, as_mask=True))
        assert_gives_the_models_sums(functools.partial(run_range, kernel=kernel, surrounding=in_that_state))


def test_a_build_with_fast_math(tmp_path):
    flags = ["-Ofast", "-funsigned-char", *(["-march=native"] if IS_X86 else [])]
    program = other_cpu.build(require_tool("cc"), tmp_path / "serve_requests", flags)
    for kernel in KERNELS:
        with other_cpu.serving([program], kernel) as run:
            assert_gives_the_models_bits(run)
            assert_gives_fitted_codes(run)
            assert_gives_the_models_sums(run)
            assert_gives_the_models_sums(run, layer_samples)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """Against the package's own library, which must run on any x86-64."""
    program, library = tmp_path_factory.mktemp("linked") / "serve_requests", sim.dpi()
    folder = library.library.parent
    flags = [f"-I{library.header.parent}", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lascend_sim"]
    subprocess.run(["cc", other_cpu.SERVER, *flags, "-o", program], check=True)
    return program


@pytest.mark.skipif(not IS_X86, reason="the library is not for x86-64")
@pytest.mark.parametrize(("cpu", "best", "lacking"), [("Nehalem", "portable", "avx2"), ("Haswell", "avx2", "avx512")])
def test_an_older_cpu_runs_the_kernels_that_it_has_and_refuses_the_next(linked, cpu, best, lacking, tmp_path, capfd):
    command = [require_tool("qemu-x86_64"), "-cpu", cpu, linked]
    with other_cpu.serving(command, best) as run:
        assert_gives_the_models_bits(run)
        assert_gives_the_models_sums(run)
    smoke = sim.open_set(REPOSITORY / "vectors" / "smoke")
    result = sim.check(smoke.folder, got=other_cpu.run_set(command, smoke, tmp_path, best))
    assert result.exit_code == 0, str(result)

    call = bind("trans_quant_param_v2", {"scale": np.ones(1, np.float32)}, {}, "ascend950")
    with pytest.raises(AssertionError, match="no answer"), other_cpu.serving(command, lacking) as run:
        run(call)
    assert "kernel" in capfd.readouterr().err.splitlines()[-1]
