"""A library built with -ffast-math turns flushing on for the whole process. No bit may notice."""

import ctypes
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings

import ascend_sim as sim
from ascend_sim.operators import OPERATORS, bind
from tests.commands import REPOSITORY, contents
from tests.random_calls import assert_same_codes, calls, generators, random_profile

SWITCH = r"""
#if defined(__aarch64__)
void flush(int on) { __asm__ volatile("msr fpcr, %0" : : "r"((unsigned long)on << 24)); }
#else
#include <xmmintrin.h>
void flush(int on) { _mm_setcsr((_mm_getcsr() & ~0x8040) | (on ? 0x8040 : 0)); }
#endif
"""


@pytest.fixture(scope="module")
def flushing(tmp_path_factory):
    library = tmp_path_factory.mktemp("flush") / "flush.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=SWITCH, text=True, check=True)
    switch = ctypes.CDLL(library).flush

    @contextmanager
    def switched_on():
        switch(1)
        try:
            assert (np.uint32([0x10000]).view(np.float32) * np.float32(1)).view(np.uint32) == 0
            yield
        finally:
            switch(0)

    return switched_on


@pytest.mark.parametrize("op", OPERATORS)
def test_operators(op, flushing):
    @settings(max_examples=25)
    @given(calls(op), generators)
    def same(call, rng):
        chip = random_profile(rng, call.chip) if rng.random() < 0.5 else call.chip
        expected = call.under(chip).run()
        for backend in sim.backends():
            with flushing():
                got = bind(op, call.inputs, call.attrs, chip).run(backend)
            assert_same_codes(call, got, expected)

    same()


def test_the_smoke_set(flushing, tmp_path):
    with flushing():
        sim.gen("smoke", tmp_path / "set")
    assert contents(tmp_path / "set") == contents(REPOSITORY / "vectors" / "smoke")
